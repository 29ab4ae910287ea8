"""What the backends' clients share: targets, connections, sessions, locks and the version tables."""
