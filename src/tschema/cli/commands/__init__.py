"""The Typer commands. Each imports what it calls inside its body, so that start-up stays quick."""
