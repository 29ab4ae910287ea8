"""Writes the model, and repairs to it, as PostgreSQL statements."""
