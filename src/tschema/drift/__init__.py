"""Comparing two schemas, and showing how they differ."""
