"""Finds, reads and checks `tschema.yaml`."""
