"""Turns MySQL statements into actions on the model."""
