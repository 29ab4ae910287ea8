"""Decides which differences between two MySQL schemas are real."""
