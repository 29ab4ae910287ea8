"""Reads a live MySQL database into the model, and reads facts about its health."""
