"""Says what a MySQL statement costs a table with rows, and how statements merge."""
