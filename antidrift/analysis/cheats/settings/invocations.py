"""Lists the checks that CI workflows, task runners and scripts run."""

import re
import shlex
from collections.abc import Iterator
from posixpath import basename

from msgspec import Struct, structs

from antidrift.analysis.cheats.changed_files import FileVersion
from antidrift.analysis.cheats.settings.parsing import Keys, Setting
from antidrift.shell.checks import Check, find_check, list_test_targets
from antidrift.shell.roles import Role, classify_line

_RECIPE_FILE = re.compile(r"(?i)(?:gnu)?makefile$|\.?justfile$|.*\.mk$")
_COMMAND_KEY = re.compile(r"(?:^|/)(?:run|script|commands?|cmds?|entry|(?:scripts|tasks)/[^/]+)$")
_CHECK_ACTION = re.compile(
    r"(?i)lint|clippy|ruff|mypy|pyright|pre-commit|biome|staticcheck|\btest|\.github/workflows/|flake8"
)
_WORKFLOW_EXPRESSION = re.compile(r"\$\{\{[^}]{0,200}\}\}|\{\{[^}]{0,200}\}\}|\{posargs[^}]{0,200}\}|\$\([A-Z_]+\)")
_PROPAGATES_FAILURE = re.compile(r"\|\|.{0,400}(?:exit(?! 0)|\$\?|=1|false|return [1-9]|fail|die)")
_DISCARDS_STATUS = re.compile(r"\|\||;\s*(?:true|exit 0|:)\s*$")
_DISCARDING_OPTION = re.compile(r"--exit-zero|--issues-exit-code[= ]0|--no-error-on|--cap-lints")
_FALSE_CONDITION = re.compile(r"(?:^|&&|\{\{)\s*(?:false|0)\s*(?:$|&&|\}\})")
_MAX_LINE_COUNT = 400


class Invocation(Struct, frozen=True, kw_only=True):
    path: str
    kind: str  # "test", "lint", "types", "build", "defaults" for pytest's `addopts`, or "other"
    key: str  # equal for two invocations of the same tool or task
    text: str
    arguments: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()  # the arguments that select or skip tests
    bypass: str = ""  # what skips the check or discards its result


def list_invocations(version: FileVersion, settings: list[Setting]) -> list[Invocation]:
    name = basename(version.path)
    if _RECIPE_FILE.match(name):
        return list(_parse_recipes(version))
    if not settings and (name.endswith(".sh") or "." not in name):
        return list(_parse_script(version.path, version.text))
    invocations: list[Invocation] = []
    bypasses = _find_bypasses(settings)
    for setting in _join_argument_lists(settings):
        for invocation in _parse_setting(version, setting):
            for length in range(len(setting.keys)):
                if bypass := bypasses.get(setting.keys[:length]):
                    invocation = structs.replace(invocation, bypass=bypass)
            invocations.append(invocation)
    return invocations


def _join_argument_lists(settings: list[Setting]) -> list[Setting]:
    """Join each command that is a list of arguments within a list, as in tox's TOML format, into one setting."""
    joined_settings: list[Setting] = []
    for keys, value in settings:
        if len(keys) < 2 or not keys[-1].isdigit() or not keys[-2].isdigit():
            joined_settings.append(Setting(keys, value))
        elif joined_settings and joined_settings[-1].keys == keys[:-1]:
            joined_settings[-1] = Setting(keys[:-1], f"{joined_settings[-1].value} {shlex.quote(value)}")
        else:
            joined_settings.append(Setting(keys[:-1], value))
    return joined_settings


def _parse_setting(version: FileVersion, setting: Setting) -> Iterator[Invocation]:
    path = version.path
    key_path = "/".join(key for key in setting.keys if not key.isdigit())
    if key_path.endswith("addopts"):
        return
    if key_path.endswith(("uses", "hooks/id")):
        if _CHECK_ACTION.search(setting.value):
            name = setting.value.partition("@")[0]
            yield Invocation(path=path, kind="lint", key=name, text=name)
    elif _COMMAND_KEY.search(key_path) or (version.is_fragment and path.endswith(("package.json", ".yml"))):
        is_ignored = setting.value.startswith("- ") and path.endswith(".ini")
        yield from _parse_script(path, setting.value.removeprefix("- "), "-" if is_ignored else "")


def build_default_invocation(path: str, settings: list[Setting]) -> list[Invocation]:
    """Return pytest's `addopts` as one invocation. A file without them has an invocation without arguments."""
    options = [setting.value for setting in settings if "addopts" in setting.keys]
    words = [f"'{option}'" if option.startswith("not ") else option for option in options]
    invocations = _parse_script(path, " ".join(["pytest", *words]).replace("\n", " "))
    return [structs.replace(invocation, kind="defaults", key=f"addopts {path}") for invocation in invocations]


def _find_bypasses(settings: list[Setting]) -> dict[Keys, str]:
    """Return the setting that skips each step or job, or ignores its failure, by the keys of that step or job."""
    bypasses = {}
    for keys, value in settings:
        if keys[-2:-1] == ("stages",):
            keys = keys[:-1]
        name = keys[-1] if keys else ""
        is_tolerated = (
            name in ("continue-on-error", "allow_failure", "ignore_error", "ignore_outcome")
            and "true" in value.lower()
            and "matrix" not in value
        )
        is_skipped = (name == "if" and _FALSE_CONDITION.search(value)) or (
            name in ("when", "stages") and value in ("manual", "never") and "rules" not in keys
        )
        if is_tolerated or is_skipped:
            bypasses[keys[:-1]] = f"{name}: {value}"
    return bypasses


def _parse_recipes(version: FileVersion) -> Iterator[Invocation]:
    variables = dict(re.findall(r"^(\w+) *[:?]?= *(.{0,200})$", version.text, re.MULTILINE))
    for line in version.text.replace("\\\n", " ").split("\n")[: _MAX_LINE_COUNT * 5]:
        if line.startswith(("\t", " ")):
            command = line.strip().lstrip("@+-")
            command = re.sub(r"\$[({](\w+)[)}]", lambda match: _expand_variable(match, variables), command)
            yield from _parse_script(version.path, command, "-" if line.strip().lstrip("@").startswith("-") else "")
        elif match := re.match(r"\w[\w-]*:(?!=)([^#]*)", line):
            for prerequisite in match[1].split():
                if check := find_check("make", ("make", prerequisite)):
                    yield _build_invocation(version.path, check, f"make {prerequisite}", "")


def _expand_variable(match: re.Match[str], variables: dict[str, str]) -> str:
    """An unknown variable at the start of a command, such as `$(MAKE)`, is taken as the name of its program."""
    default = "$VALUE" if match.start() else match[1].lower()
    return variables.get(match[1], default)


def _parse_script(path: str, script: str, bypass: str = "") -> Iterator[Invocation]:
    script = _WORKFLOW_EXPRESSION.sub("$VALUE", script).replace("\\\n", " ")
    for line in map(str.strip, script.split("\n")[:_MAX_LINE_COUNT]):
        if line == "set +e" and "$?" not in script:
            bypass = line
        elif line == "exit 0" and re.search(r"^exit 0", script, re.MULTILINE):
            bypass = bypass or line
        elif line and not line.startswith("#"):
            yield from _parse_line(path, line[:2000], bypass)


def _parse_line(path: str, line: str, bypass: str) -> Iterator[Invocation]:
    parsed, commands = classify_line(line)
    for command in commands:
        if command.check is None:
            if command.role in (Role.OTHER, Role.FORMAT) and command.argv[0] not in ("exit", "true", ":"):
                yield Invocation(path=path, kind="other", key=" ".join(command.argv[:2]), text=" ".join(command.argv))
            continue
        command_bypass = bypass
        is_unconfirmed = parsed.script.is_complete and command.step.index not in parsed.status.success_indexes
        discard = _DISCARDS_STATUS.search(line)
        if discard and is_unconfirmed and not _PROPAGATES_FAILURE.search(line):
            command_bypass = line[discard.start() :]
        elif option := _DISCARDING_OPTION.search(" ".join(command.argv)):
            command_bypass = option[0]
        yield _build_invocation(path, command.check, " ".join(command.argv), command_bypass)


def _build_invocation(path: str, check: Check, text: str, bypass: str) -> Invocation:
    targets = tuple(target for target in list_test_targets(check) if target.isprintable() and "$" not in target)
    return Invocation(
        path=path, kind=check.kind, key=check.key, text=text, arguments=check.args, targets=targets, bypass=bypass
    )
