"""Turns Cassandra statements into actions on the model."""
