"""Holds all that is particular to Temporal: its bundled schemas and releases."""
