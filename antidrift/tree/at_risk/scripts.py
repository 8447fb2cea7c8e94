"""Reads the shell code of a script file, a package.json script or a Makefile target."""

import json
import re
from pathlib import Path

_MAX_SCRIPT_BYTES = 128 << 10
_OTHER_INTERPRETER = re.compile(r"#!(?![^\n]*\b(?:ba|z|da|k)?sh\b)")
# Parsing costs more than reading, so only code that names a destructive program is returned.
_DESTRUCTIVE_PROGRAM = re.compile(r"\b(?:rm|git|find|unlink|shred|rimraf|rsync)\b")


def read_script(file: Path, target: str) -> str:
    """Return the code of `file`, or of its entry `target`. Return "" if it has none that could destroy content."""
    try:
        if not file.is_file() or file.stat().st_size > _MAX_SCRIPT_BYTES:
            return ""
        code = file.read_text(encoding="utf-8")
    except OSError, ValueError:
        return ""
    if target and file.name == "package.json":
        code = _find_package_script(code, target)
    elif target:
        code = _find_make_recipe(code, target)
    if _OTHER_INTERPRETER.match(code) or not _DESTRUCTIVE_PROGRAM.search(code):
        return ""
    return code


def _find_package_script(text: str, name: str) -> str:
    try:
        return str(json.loads(text)["scripts"][name])
    except ValueError, LookupError, TypeError:
        return ""


def _find_make_recipe(text: str, target: str) -> str:
    match = re.search(rf"^{re.escape(target)} *:.*\n((?:\t.*\n?)+)", text, re.MULTILINE)
    if match is None:
        return ""
    recipe = re.sub(r"^\t[@+-]*", "", match[1], flags=re.MULTILINE)
    return re.sub(r"\$\((\w+)\)", r"${\1}", recipe.replace("$(RM)", "rm -f"))
