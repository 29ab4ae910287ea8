"""Reads folders of migrations: one file for each way of laying them out."""
