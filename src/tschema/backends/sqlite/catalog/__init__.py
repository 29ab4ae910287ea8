"""Reads a live SQLite database into the model, and reads facts about its health."""
