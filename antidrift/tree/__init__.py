"""The work tree: git queries, file events, and change detection."""
