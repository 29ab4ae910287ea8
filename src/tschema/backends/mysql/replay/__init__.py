"""Follows each kind of statement as the server would."""
