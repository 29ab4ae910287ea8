"""Writes the model, and repairs to it, as SQLite statements."""
