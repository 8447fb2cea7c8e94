"""Utilities that do not depend on agents, tasks or alerts."""
