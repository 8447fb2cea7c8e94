"""Decides how to respond to a hook. Every function is a query: the caller applies the resulting events."""
