"""Connects to PostgreSQL, runs statements, takes the migration lock and keeps the version tables."""
