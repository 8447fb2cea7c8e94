"""Compiles the user's English sentences to rules, and matches calls against them.

Extraction is pure and takes linear time. A sentence is compiled only if all of it that could limit the prohibition is
understood; otherwise it is listed as not enforced.
"""
