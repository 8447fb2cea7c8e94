"""Selects the checks of each package from the candidates of all sources."""

import re
from collections import defaultdict
from collections.abc import Iterator

from antidrift.gates.discovery import limits
from antidrift.gates.discovery.ecosystems import MANIFEST_NAMES, OTHER_ECOSYSTEM, find_program_ecosystem
from antidrift.gates.discovery.expansion import Expansion
from antidrift.gates.discovery.files import ProjectFiles, join_path, list_ancestors
from antidrift.gates.discovery.model import TASK_NAMES, Candidate, DetectedCheck
from antidrift.gates.discovery.sources import (
    DEFAULT_FINDERS,
    PACKAGE_FILE_NAMES,
    PROJECT_FINDERS,
    instructions,
    package_json,
)
from antidrift.shell.check_keys import normalize_check_words
from antidrift.shell.checks import find_check

_NON_PACKAGE_DIRECTORY = re.compile(
    r"(?:^|/)(?:\.[^/]*|_*(?:tests?|fixtures?|examples?|samples?|templates?|demos?|playgrounds?|e2e|fuzz|docs?"
    r"|bench(?:es|marks?)?|testdata|vendor|third[_-]party|node_modules|site-packages)_*)(?:/|$)"
)
_MONOREPO_COMMAND = re.compile(r"\b(?:turbo|nx|lerna) |\s(?:-r|--recursive|--workspaces|-ws|workspaces)\b")


def discover_checks(files: ProjectFiles) -> list[DetectedCheck]:
    """Return at most one check for each directory, role and ecosystem. A package precedes those inside it."""
    checks_by_ancestor: defaultdict[str, list[DetectedCheck]] = defaultdict(list)
    for directory in sorted(_list_package_directories(files), reverse=True):
        files.reset_deadline()
        try:
            checks = _select_checks(files, directory, checks_by_ancestor[directory])
        except limits.DiscoveryTimeoutError:
            files.skip_reasons[f"{directory or '.'}/"] = (
                f"following its tasks took more than {limits.MAX_PACKAGE_CPU_SECONDS:g} s"
            )
            continue
        for ancestor in list_ancestors(directory):
            checks_by_ancestor[ancestor] += reversed(checks)
    return checks_by_ancestor[""][::-1]


def _list_package_directories(files: ProjectFiles) -> Iterator[str]:
    yield ""
    for directory, names in files.names_by_directory.items():
        if not directory or PACKAGE_FILE_NAMES.isdisjoint(names):
            continue
        if not _NON_PACKAGE_DIRECTORY.search(directory) or package_json.is_workspace_member(files, directory):
            yield directory


def _list_candidates(files: ProjectFiles, directory: str) -> list[Candidate]:
    """Return the distinct candidates in order of precedence, without those that an instruction file prohibits."""
    candidates: list[Candidate] = []
    for find_candidates in PROJECT_FINDERS:
        candidates += find_candidates(files, directory)
    candidates.sort(key=lambda candidate: not candidate.role)  # a task such as `check` usually repeats the others
    for find_candidates in DEFAULT_FINDERS:
        candidates += find_candidates(files, directory)

    excluded_commands = set()
    for ancestor in list_ancestors(directory):
        for command in files.parse_once(ancestor, instructions.list_prohibited_commands):
            excluded_commands.add(normalize_check_words(tuple(command.split())))
    distinct_candidates = []
    for candidate in candidates:
        words = normalize_check_words(tuple(candidate.command.split()))
        if words not in excluded_commands:
            excluded_commands.add(words)
            distinct_candidates.append(candidate)
    return distinct_candidates


def _select_checks(files: ProjectFiles, directory: str, inner_checks: list[DetectedCheck]) -> list[DetectedCheck]:
    checks: list[DetectedCheck] = []
    for candidate in _list_candidates(files, directory):
        expansion = Expansion(files, directory, candidate.command)
        check = _build_check(directory, candidate, expansion)
        if not _is_usable(files, check, expansion) or _is_covered(check, checks):
            continue
        if expansion.recipes or not _belongs_to_inner_package(files, check, inner_checks):
            checks.append(check)
    # Only now, so that a task that delegates to the packages still takes precedence over a tool's default.
    checks = [check for check in checks if not _is_delegating(check, inner_checks)]
    return sorted(checks, key=lambda check: list(TASK_NAMES).index(check.role))


def _build_check(directory: str, candidate: Candidate, expansion: Expansion) -> DetectedCheck:
    programs = [candidate.command.partition(" ")[0], *(argv[0] for argv in expansion.commands)]
    ecosystems = frozenset(filter(None, map(find_program_ecosystem, programs)))
    if (
        not ecosystems and not expansion.recipes and "/" not in candidate.command
    ):  # only a task or script may check anything
        ecosystems = frozenset({OTHER_ECOSYSTEM})
    recipe_lines = []
    for recipe in expansion.recipes:
        recipe_lines += recipe.lines
    return DetectedCheck(
        role=candidate.role or _infer_role(candidate, expansion),
        local_command=candidate.command,
        source=candidate.source,
        directory=directory,
        recipe_lines=tuple(filter(None, recipe_lines)),
        ecosystems=ecosystems,
    )


def _infer_role(candidate: Candidate, expansion: Expansion) -> str:
    checks = filter(None, (find_check(argv[0], argv) for argv in expansion.commands))
    kinds = {check.kind for check in checks}
    for role in ("test", "lint", "types"):
        if role in kinds:
            return role
    return "test" if candidate.command.startswith("make ") else "lint"  # `make check` is a conventional test target


def _is_usable(files: ProjectFiles, check: DetectedCheck, expansion: Expansion) -> bool:
    if expansion.is_hazardous or expansion.has_undefined_task:
        return False
    if any("no test specified" in line for line in check.recipe_lines):
        return False
    if check.role == "build" and "node" in check.ecosystems:
        # The build would rewrite output that is committed.
        return join_path(check.directory, "dist") not in files.names_by_directory
    return True


def _is_covered(check: DetectedCheck, selected_checks: list[DetectedCheck]) -> bool:
    for other in selected_checks:
        is_same_ecosystem = not other.ecosystems or not check.ecosystems or bool(other.ecosystems & check.ecosystems)
        if other.role == check.role and is_same_ecosystem:
            return True
    return False


def _is_delegating(check: DetectedCheck, inner_checks: list[DetectedCheck]) -> bool:
    """Return whether `check` runs a script in every workspace package, while those have their own checks."""
    if "node" not in check.ecosystems or not _MONOREPO_COMMAND.search("".join(check.recipe_lines[:1])):
        return False
    if "&&" in check.recipe_lines[0]:  # it also runs something else
        return False
    return any(inner_check.role == check.role for inner_check in inner_checks)


def _belongs_to_inner_package(files: ProjectFiles, check: DetectedCheck, inner_checks: list[DetectedCheck]) -> bool:
    """Return whether `check` runs a tool whose manifest is only in inner packages, as a root AGENTS.md may list it."""
    for ecosystem in check.ecosystems:
        has_manifest = files.find_file(check.directory, *MANIFEST_NAMES[ecosystem])
        if not has_manifest and any(ecosystem in inner_check.ecosystems for inner_check in inner_checks):
            return True
    return False
