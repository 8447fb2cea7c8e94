"""Finds the content that destructive operations would destroy now, and of which git has no other copy. Only reads."""
