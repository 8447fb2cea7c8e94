"""What each prompt led to, read from the database. No module has a slow import, except `diffs`."""
