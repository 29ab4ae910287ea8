"""For those who write a schema: checking its directory, and starting its next version."""
