"""Finds the changes that make a check pass, or work appear finished, while the requested behaviour is missing.

`analyzer.find_cheats` is a pure function of paths, content and `model.Evidence`. Only `model` and `paths` are cheap to
import; the grammars are loaded on first use.
"""
