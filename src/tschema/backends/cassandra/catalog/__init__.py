"""Reads a live Cassandra database into the model, and reads facts about its health."""
