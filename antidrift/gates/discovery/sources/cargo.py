"""The default commands of a Cargo package or workspace, and Cargo's aliases."""

import shlex
from collections.abc import Iterator

from antidrift.gates.discovery.files import ProjectFiles, get_table, get_texts, list_ancestors
from antidrift.gates.discovery.model import Candidate, Recipe
from antidrift.shell.model import Words

_COMMANDS = {"build": "cargo build", "lint": "cargo clippy", "test": "cargo test"}


def find_candidates(files: ProjectFiles, directory: str) -> Iterator[Candidate]:
    path = files.find_file(directory, "Cargo.toml")
    if not path:
        return
    # In the directory of a package, Cargo selects only that package.
    manifest = files.read_table(path)
    suffix = " --workspace" if "workspace" in manifest and "package" not in manifest else ""
    for role, command in _COMMANDS.items():
        yield Candidate(role, command + suffix, path)


def resolve_recipes(files: ProjectFiles, directory: str, argv: Words) -> list[Recipe] | None:
    for ancestor in list_ancestors(directory):
        aliases = get_table(files.read_table(files.find_file(ancestor, ".cargo/config.toml")), "alias")
        if argv[1:] and argv[1] in aliases:
            words = " ".join(get_texts(aliases[argv[1]]))
            return [Recipe(argv[1], directory, [f"cargo {words} {shlex.join(argv[2:])}"])]
    return None
