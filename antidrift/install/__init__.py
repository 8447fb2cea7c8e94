"""Installs and removes the client hooks and the git hook."""
