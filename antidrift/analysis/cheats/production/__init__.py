"""Finds placeholders and special cases for tests in production code."""
