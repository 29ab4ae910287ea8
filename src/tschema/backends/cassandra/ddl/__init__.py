"""Writes the model, and repairs to it, as Cassandra statements."""
