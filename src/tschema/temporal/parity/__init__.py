"""Holds Temporal's SQL schemas against its canonical Cassandra schema."""
