"""Plain data that every other layer shares. Nothing here reads a file or talks to a server."""
