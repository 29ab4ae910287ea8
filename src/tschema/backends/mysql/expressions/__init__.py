"""Reads MySQL expressions and queries, so that two spellings of one meaning compare equal."""
