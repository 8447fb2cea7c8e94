"""Parses source files, and reads their syntax trees in the same way for every language."""
