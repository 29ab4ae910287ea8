"""Turns PostgreSQL statements into actions on the model."""
