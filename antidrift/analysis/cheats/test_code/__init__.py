"""Compares the tests before and after a change."""
