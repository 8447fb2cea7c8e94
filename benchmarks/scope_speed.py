"""Measures `antidrift scope` as a process, in a synthetic repository of 10,000 files and in a real one."""

import random

from benchmarks.common import import_commits, measure_commands
from benchmarks.turns import clone_project
from tests.support.repo import Repo

_FILE_COUNT = 10_000
_COMMIT_COUNT = 500
_RUN_COUNT = 7
_CHANGED_FILE_COUNTS = (5, 500)
_INTENT = "Retry a failed upload, with a longer delay each time, and document `max_retries` in README.md"

_rng = random.Random(0)
_VOCABULARY = ["".join(_rng.choices("etaoinshrdlucmp", k=_rng.randint(4, 9))) for _ in range(5000)]


def _draw_word() -> str:
    """Draw a word from a log-uniform distribution: as in code, a few words are common and most are rare."""
    return _VOCABULARY[int(len(_VOCABULARY) ** _rng.random()) - 1]


def _draw_sentence(word_count: int) -> str:
    return " ".join(_draw_word() for _ in range(word_count))


def _generate_code(function_count: int) -> str:
    functions = []
    for _ in range(function_count):
        functions.append(
            f"def {_draw_word()}_{_draw_word()}({_draw_word()}, {_draw_word()}):\n"
            f"    # {_draw_sentence(8)}\n"
            f"    {_draw_word()} = {_draw_word()}.{_draw_word()}_{_draw_word()}({_draw_word()})\n"
            f"    return {_draw_word()}\n\n\n"
        )
    return "".join(functions)


def _generate_files() -> dict[str, str]:
    directories = [f"{_rng.choice(_VOCABULARY[:20])}/{_draw_word()}/{_draw_word()}" for _ in range(_FILE_COUNT // 12)]
    files: dict[str, str] = {}
    while len(files) < _FILE_COUNT:
        code = _generate_code(30)
        path = f"{_rng.choice(directories)}/{_draw_word()}_{_draw_word()}.{_rng.choice(['py', 'ts', 'go'])}"
        files[path] = code
    return files


def _create_repository(repo: Repo) -> list[str]:
    """Give `repo` its history, and return the paths of its files."""
    files = _generate_files()
    paths = list(files)
    commits = []
    for commit_index in range(_COMMIT_COUNT):
        title = _draw_sentence(6)
        changed_paths = paths if commit_index == 0 else _rng.sample(paths, 4)
        for path in changed_paths:
            files[path] += _generate_code(1)
        commits.append((title, {path: files[path] for path in changed_paths}))
    import_commits(repo, commits)
    return paths


def _uncommit_changes(repo: Repo, file_count: int) -> None:
    """Move HEAD back until at least `file_count` files differ from it."""
    for commit in repo.run_git("rev-list", "--first-parent", "HEAD").split():
        if repo.run_git("diff-tree", "-r", "--name-only", commit, "HEAD").count("\n") >= file_count:
            break
    repo.run_git("reset", "-q", commit)


def _measure_scope(title: str, repo: Repo) -> None:
    arguments = ["scope", "--intent", _INTENT]
    document = repo.run_cli_json(*arguments)
    file_count = len(document["unplanned"]) + len(document["explained"])
    assert file_count, f"scope evaluated no file: {document['silence']}"
    commands = {"(git status)": ["git", "status", "--short"], "scope": ["antidrift", *arguments]}
    measure_commands(f"{title}, {file_count} changed files", commands, _RUN_COUNT, cwd=repo.root)


def run_benchmark(home, options):
    repo = Repo(home.parent / "synthetic")
    paths = _create_repository(repo)
    repo.write("upload.py", "def retry_upload(max_retries, delay):\n    return delay * max_retries\n")
    for file_count in _CHANGED_FILE_COUNTS:
        for path in paths[: file_count - 1]:
            with (repo.root / path).open("a") as file:
                file.write(_generate_code(2))
        _measure_scope(f"{_FILE_COUNT:,} synthetic files", repo)
    if options.repository:
        with clone_project(home, options.repository) as clone:
            _uncommit_changes(clone, _CHANGED_FILE_COUNTS[-1])
            _measure_scope(options.repository, clone)
