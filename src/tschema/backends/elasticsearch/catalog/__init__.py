"""Reads a live index and the server's templates into the model, and reads facts about their health."""
