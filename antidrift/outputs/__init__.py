"""Outputs derived from the stored state: Markdown files, the status line, notifications and OTLP spans."""
