"""Tells whether SQL as it was written and SQL as the server shows it mean the same."""
