"""Evaluates a tool call before it runs. The daemon, the hook's fallback and the Python API share this code."""
