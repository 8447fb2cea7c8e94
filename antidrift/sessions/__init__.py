"""Replays finished sessions, and builds reports on them."""
