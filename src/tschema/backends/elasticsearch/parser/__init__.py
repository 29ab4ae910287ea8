"""Reads index templates and mappings into the model."""
