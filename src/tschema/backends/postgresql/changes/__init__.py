"""Says what a PostgreSQL statement costs a table with rows, and how statements merge."""
