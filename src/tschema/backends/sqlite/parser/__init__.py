"""Turns SQLite statements into actions on the model."""
