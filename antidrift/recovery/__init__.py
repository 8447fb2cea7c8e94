"""Restores files and their index entries. Whatever is overwritten is saved first."""
