"""Computes tasks and alerts from events. The package reads no clock, file, repository or database."""
