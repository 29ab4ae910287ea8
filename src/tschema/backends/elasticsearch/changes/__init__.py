"""Says which version an index has reached, and whether it can be given the next while it is open."""
