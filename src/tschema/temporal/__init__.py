"""Holds all that is particular to Temporal.

`bundle` and `settings` are its data, and lie below `replay` and `sources`, which read them. The other modules judge
schemas and databases by that data, and lie above those two.
"""
