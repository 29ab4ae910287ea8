"""Writes the model, and repairs to it, as MySQL statements."""
