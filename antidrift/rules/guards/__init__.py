"""Guards: checks that need no rule from the user, and that decide from facts about the repository."""
