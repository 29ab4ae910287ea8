"""Temporal's three schema tools: their arguments and variables, rewritten for tschema's commands."""
