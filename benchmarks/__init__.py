"""Speed, each figure against a peer in the same run. See docs/performance.md."""
