"""Changing a database: deciding what it needs, and running the plan."""
