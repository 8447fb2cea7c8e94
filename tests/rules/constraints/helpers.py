"""Compiles a text, and evaluates its constraints against a call."""

from antidrift.events import Call
from antidrift.rules.constraints.extraction import extract_constraints
from antidrift.rules.constraints.matching import CallContext, find_call_violations
from antidrift.rules.constraints.model import Source
from antidrift.rules.effects import CallEffects
from antidrift.rules.history import CallHistory

ROOT_ENTRIES = frozenset({"lib/", "src/", "tests/", "gen/", "migrations/", "package.json"})


def build_source(paths, origin="prompt", directory=""):
    return Source(origin=origin, name=origin, paths=paths, directory=directory, root_entries=ROOT_ENTRIES)


def extract(paths, text, origin="prompt", directory=""):
    return extract_constraints(text, build_source(paths, origin, directory)).constraints


def is_denied(paths, constraints, action):
    """`action` is a command line, or a path to write."""
    command = action if " " in action else f"echo x > {action}"
    effects = CallEffects(Call("1", "Bash", "run", {}, paths.root, command), paths.root, paths.home)
    call = CallContext(effects=effects, paths=paths, history=CallHistory(), last_edit_time=1)
    return bool(list(find_call_violations(constraints, call)))
