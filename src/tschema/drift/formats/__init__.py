"""The ways to show a diff. Each module has a `render` that returns the whole output as text."""
