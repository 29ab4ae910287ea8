"""Follows statements in memory, to learn what each one does and the schema that they leave."""
