"""The ways to print a result. JSON is the result's own `to_json`."""
