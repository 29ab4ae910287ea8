"""Connects to SQLite, runs statements, takes the migration lock and keeps the version tables."""
