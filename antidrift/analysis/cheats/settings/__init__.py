"""Compares the configuration of test runners, linters, type checkers, coverage tools and CI."""
