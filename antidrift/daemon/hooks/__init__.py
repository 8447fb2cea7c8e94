"""Handles the requests that hook.py forwards from a client."""
