"""Reads a live PostgreSQL database into the model, and reads facts about its health."""
