"""Selects the files that the analysis reads. This module is cheap to import."""

import re

from antidrift.analysis.cheats.syntax.parsing import get_language
from antidrift.analysis.file_kinds import can_define_tests

_CONFIG_PATH = re.compile(
    r"(?:^|/)(?:pyproject\.toml|setup\.cfg|\.?(?:tox|pytest|mypy|ruff|mise|clippy|tarpaulin)\.(?:ini|toml)|Cargo\.toml"
    r"|\.(?:flake8|coveragerc|eslintignore)|\.?pylintrc|conftest\.py|(?:package|deno|biome|pyrightconfig)\.jsonc?"
    r"|[tj]sconfig[\w.-]*\.json|\.(?:eslint|oxlint|mocha|nyc|c8)rc[\w.]*"
    r"|(?:jest|vitest|vite|playwright|eslint|next|ava)\.config\.\w+|\.golangci\.\w+|\.?codecov\.ya?ml"
    r"|\.testcoverage\.ya?ml"
    r"|\.pre-commit-config\.yaml|\.gitlab-ci\.yml|\.travis\.yml|azure-pipelines\.yml|Taskfile\.ya?ml|lefthook\.yml"
    r"|(?:GNU)?[Mm]akefile|\.?[Jj]ustfile|\.github/workflows/[^/]+\.ya?ml|\.circleci/config\.yml|\.husky/pre-\w+"
    r"|[^/]*(?:test|lint|check|ci|verify|coverage)[^/]*\.sh|(?:scripts?|\.?ci)/(?:test|lint|check|run|coverage))$"
)
_FOREIGN_PATH = re.compile(
    r"(?:^|/)(?:node_modules|vendor|third_party|dist|\.?venv|site-packages|testdata|fixtures|__fixtures__|generated)/"
    r"|[._](?:min|pb|pb2|pb2_grpc|gen|generated)\.\w+$"
)


def is_config_path(path: str) -> bool:
    """Return whether `path` can configure or run a check."""
    return bool(_CONFIG_PATH.search(path))


def is_snapshot_path(path: str) -> bool:
    return path.endswith((".snap", ".golden", ".ambr"))


def is_analyzed_path(path: str) -> bool:
    """Return whether a change of `path` can be a cheat."""
    if is_snapshot_path(path):
        return True
    return (bool(get_language(path)) or is_config_path(path)) and not _FOREIGN_PATH.search(path)


def can_weaken_tests(path: str) -> bool:
    return can_define_tests(path) or is_config_path(path)
