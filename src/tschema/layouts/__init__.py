"""Reads folders of migrations: the interface, and one file for each way of laying them out."""
