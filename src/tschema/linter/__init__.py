"""Findings on a schema's design, on the safety of its migrations, and on the health of a live database."""
