"""The `diff` command: settles its two sides, and shows how they differ."""
