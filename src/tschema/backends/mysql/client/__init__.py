"""Connects to MySQL, runs statements, takes the migration lock and keeps the version tables."""
