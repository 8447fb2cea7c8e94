"""Recognises a single command or task name that deploys, publishes, watches, installs or rewrites files."""

import re

from antidrift.shell.checks import split_name
from antidrift.shell.formatters import is_formatter
from antidrift.shell.model import Words
from antidrift.shell.options import get_operands, has_short_option, parse_name_set
from antidrift.shell.read_only import BUILTINS, is_read_only

_NAME_WORDS = parse_name_set("deploy publish watch upload push")
_LEADING_NAME_WORDS = parse_name_set("release ship bump")
_SERVER_NAMES = parse_name_set("serve dev start")
_PROGRAMS = parse_name_set(
    """nodemon watchexec watch entr ptw pytest-watch pytest-watcher air reflex chokidar onchange bacon watchmedo fswatch
    inotifywait tsc-watch webpack-dev-server http-server live-server semantic-release release-it np gh-pages bumpp
    standard-version vercel netlify firebase surge fly flyctl heroku serverless sls kubectl ansible-playbook scp sftp
    ssh aws gcloud gsutil az gh codecov coveralls pyupgrade autoflake add-trailing-comma lint-staged pre-commit prek
    lefthook patch open xdg-open"""
)
_OPTIONS = parse_name_set(
    """--watch --watchAll --watch-all --looponfail --ui --open --fix --fix-only --autofix --write --write-changes
    --in-place --inplace --apply --apply-unsafe --bless --accept --update-snapshot --update-snapshots --updateSnapshot
    --snapshot-update --test-update-snapshots --force-regen --regen-all --push --publish --deploy --upload-file
    --unsafe-fixes -update"""
)
_DISABLING_VALUES = ("false", "0", "never", "none")
_PROGRAMS_BY_SHORT_OPTION = {
    "-w": parse_name_set("tsc tsgo vue-tsc rollup webpack mocha babel ava vitest vite sass swc codespell task typos"),
    "-u": parse_name_set("jest vitest ava playwright bun"),
    "--update": parse_name_set("vitest"),
}
_SUBCOMMANDS = parse_name_set("publish deploy push watch upload")  # at any position among the first operands
_LEADING_SUBCOMMANDS = parse_name_set("release serve dev start preview fix fmt format")
# An install can rewrite a lock file. In the baseline copy, it would also repoint the user's environment at the copy.
_COMMAND_PATTERN = re.compile(
    r"(?:pip[\d.]*|uv pip) (?:install|uninstall|sync)|(?:uv|poetry|pdm|pipenv|rye) (?:sync|install|add|lock|update)"
    r"|(?:npm|pnpm|yarn|bun) (?:install|i|ci|add|update|version|link)|yarn$|vite$|\S+ develop"
    r"|git (?:add|am|apply|checkout|clean|commit|merge|mv|pull|rebase|reset|restore|revert|rm|stash|switch|tag)"
    r"|go (?:generate|get|mod tidy|mod vendor)|cargo (?:update|insta accept|insta review)|(?:hatch|rye) fmt"
    r"|(?:terraform|tofu|pulumi) (?:apply|destroy|up)|helm (?:install|upgrade)|changeset version|cypress open"
    r"|goreleaser(?! check| build)|oxfmt|dprint fmt"
)
_DRY_RUN_OPTIONS = parse_name_set("--check --dry-run --diff -diff --list-different")
_FILE_PROGRAMS = BUILTINS | parse_name_set("mkdir rm rimraf cp mv touch chmod pytest ruff mypy eslint")


def is_hazardous_name(name: str) -> bool:
    """Return whether the name of a task or script shows that it is no check."""
    words = split_name(name)
    if "no" in words:
        return False
    if name in _SERVER_NAMES:
        return True
    return not _NAME_WORDS.isdisjoint(words) or not _LEADING_NAME_WORDS.isdisjoint(words[:1])


def has_hazardous_option(argv: Words) -> bool:
    if argv[0] in BUILTINS or argv[0] in ("grep", "rg"):
        return False
    for word in argv[1:]:
        option, _, value = word.partition("=")
        if option in _OPTIONS and value not in _DISABLING_VALUES:
            return True
        if argv[0] in _PROGRAMS_BY_SHORT_OPTION.get(word, ()):
            return True
    return False


def is_hazardous_command(argv: Words) -> bool:
    """Evaluate a command that runs no task of the project."""
    program, args = argv[0], argv[1:]
    if program in _PROGRAMS or _transfers_data(argv):
        return True
    if program == "tail":
        return has_short_option(args, "fF")
    if program in ("sed", "perl"):
        return any(re.match(r"-[nprE0]*i", word) for word in args)
    if is_read_only(argv) or not _DRY_RUN_OPTIONS.isdisjoint(args):
        return False
    operands = get_operands(args)
    if is_formatter(argv) or _COMMAND_PATTERN.match(" ".join([program, *operands])):
        return not (program == "isort" and "-c" in args)
    if program in _FILE_PROGRAMS:
        return False
    # An unknown launcher, as in `docker run IMAGE black .`.
    if operands[:1] in (("run",), ("exec",)) and any(is_formatter(args[index:]) for index in range(1, len(args))):
        return True
    return not _SUBCOMMANDS.isdisjoint(operands[:3]) or not _LEADING_SUBCOMMANDS.isdisjoint(operands[:1])


def _transfers_data(argv: Words) -> bool:
    if argv[0] == "rsync":
        return any(":" in word for word in argv)
    if argv[0] == "curl":
        return has_short_option(argv[1:], "XTFd") or any(word.startswith(("--data", "--form")) for word in argv)
    return False
