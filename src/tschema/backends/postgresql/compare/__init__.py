"""Decides which differences between two PostgreSQL schemas are real."""
