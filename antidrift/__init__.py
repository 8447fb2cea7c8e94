"""Catches a coding agent that ignores instructions, destroys work, weakens tests or falsely reports success."""

__version__ = "0.2.0"
