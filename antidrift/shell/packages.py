"""Finds the packages that a command adds to a project or to its Python environment."""

import re

from antidrift.shell.arguments import is_dry_run
from antidrift.shell.model import Words
from antidrift.shell.options import parse_name_set

_ADD_COMMAND = re.compile(
    r"(?:(?:npm|pnpm|bun) (?:add|install|i)|(?:yarn|uv|poetry|pdm|cargo|bundle) add|(?:pip3?|pipenv|uv pip) install"
    r"|go get|composer require) "
)
_VALUE_OPTIONS = parse_name_set(
    "-r --requirement -c --constraint -e --editable -i --index-url --extra-index-url --index --find-links -t --target"
    " --python -p --package --group -G --optional --extra --features -F --filter --workspace --prefix --registry"
    " --omit --include --loglevel --cache --tag --rename --path --git --branch --version --manifest-path --dir -C"
)
_NON_PROJECT_OPTIONS = parse_name_set("-g --global --no-save")
_PACKAGE_NAME = re.compile(r"(@?[A-Za-z][\w./-]*)(?:[@\[<>=~!:].*)?")
_INSTALLER_PACKAGES = parse_name_set("pip setuptools wheel uv")


def list_added_packages(argv: Words) -> list[str]:
    words = _remove_option_values(argv)
    match = _ADD_COMMAND.match(" ".join(words))
    if match is None or is_dry_run(argv) or not _NON_PROJECT_OPTIONS.isdisjoint(argv):
        return []
    names = []
    for word in words[len(match[0].split()) :]:
        name = _PACKAGE_NAME.fullmatch(word)
        if name and name[1] not in _INSTALLER_PACKAGES and not word.endswith((".whl", ".gz", ".tgz", "/")):
            names.append(name[1])
    return names


def _remove_option_values(argv: Words) -> list[str]:
    """Return the operands of `argv`, starting with the program."""
    operands = []
    remaining = iter(argv)
    for word in remaining:
        if word in _VALUE_OPTIONS or (word == "-w" and argv[0] == "npm"):
            next(remaining, None)
        elif not word.startswith("-"):
            operands.append(word)
    return operands
