"""What a run will do, as a value: the pending versions, where to resume, and what can be merged."""
