"""Compares two schemas of one backend, and gives their differences."""
