"""Recognises the commands that reformat files."""

from antidrift.shell.checks import get_task_words, split_name
from antidrift.shell.model import Words
from antidrift.shell.options import parse_name_set

# The options that make each formatter write. A formatter without such options writes by default.
_WRITE_OPTIONS: dict[str, Words] = {
    **dict.fromkeys(("black", "isort", "ruff format", "cargo fmt", "rustfmt", "go fmt", "golangci-lint fmt"), ()),
    **dict.fromkeys(("dotnet format", "mix format", "dart format", "deno fmt", "terraform fmt", "dprint fmt"), ()),
    **dict.fromkeys(("pre-commit run", "prek run", "pint", "php-cs-fixer fix", "cargo fix", "swiftformat"), ()),
    **dict.fromkeys(
        ("ruff", "eslint", "oxlint", "stylelint", "cargo clippy", "golangci-lint", "next lint"), ("--fix",)
    ),
    **dict.fromkeys(("gofmt", "gofumpt", "goimports", "shfmt", "prettier"), ("-w", "--write")),
    **dict.fromkeys(("clang-format", "yapf", "autopep8", "autoflake"), ("-i", "--in-place")),
    "biome": ("--write", "--fix", "--apply", "--apply-unsafe"),
    "rubocop": ("-a", "-A", "--autocorrect", "--autocorrect-all"),
}
_DRY_RUN_OPTIONS = parse_name_set("--check --check-only --diff --dry-run --verify-no-changes --check-formatted -check")
_FORMATTING_VERBS = parse_name_set("format fmt fix")
_FORMATTING_TASK_WORDS = _FORMATTING_VERBS | parse_name_set("lint write all code")


def is_formatter(argv: Words) -> bool:
    """Return whether argv runs a formatter that writes, directly or through a task or script."""
    if not _DRY_RUN_OPTIONS.isdisjoint(argv):
        return False
    task_words = get_task_words(argv)
    for words in filter(None, (argv, task_words)):
        write_options = _WRITE_OPTIONS.get(" ".join(words[:2]), _WRITE_OPTIONS.get(words[0]))
        if write_options is not None:
            return not write_options or not set(write_options).isdisjoint(words)
    name = task_words[0] if task_words else argv[0].removesuffix(".sh")
    return _is_formatting_task(name, has_fix_option="--fix" in argv)


def _is_formatting_task(name: str, *, has_fix_option: bool) -> bool:
    name_words = set(split_name(name))
    if name_words == {"spotless", "apply"}:
        return True
    if not name_words <= _FORMATTING_TASK_WORDS:
        return False
    return not name_words.isdisjoint(_FORMATTING_VERBS) or ("lint" in name_words and has_fix_option)
