"""Pure functions of file paths and file content."""
