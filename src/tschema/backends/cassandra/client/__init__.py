"""Connects to Cassandra, runs statements, takes the migration lock and keeps the version tables."""
