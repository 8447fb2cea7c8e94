"""Extracts examples from documentation pages."""

import re


def read_code_blocks(path, language):
    """Return the content of each fenced block of `language` in the Markdown file `path`."""
    return re.findall(rf"```{language}\n(.*?)```", path.read_text(), re.DOTALL)
