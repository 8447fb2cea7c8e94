"""The commands of GitHub Actions, GitLab CI and CircleCI jobs."""

import posixpath
import re
from collections.abc import Iterator

from antidrift.gates.discovery.command_lines import propose_command
from antidrift.gates.discovery.files import (
    ProjectFiles,
    Table,
    get_items,
    get_table,
    get_text,
    get_texts,
    join_path,
)
from antidrift.gates.discovery.model import Candidate

_CHECK_TRIGGERS = {"pull_request", "push", "merge_group", "workflow_call"}
_PRIMARY_WORKFLOW = re.compile(r"\b(?:ci|tests?|checks?|lint|main|build)\b", re.IGNORECASE)
_OTHER_JOB = re.compile(
    r"release|deploy|publish|\bdocs?\b|pages|bench|fuzz|nightly|e2e|integration|docker|wasm|miri|msrv|cross|codeql"
    r"|windows|downstream|autofix",
    re.IGNORECASE,
)
_DIRECTORY_CHANGE = re.compile(r"cd ([\w./-]+)(?: && (.*))?")

type _Script = tuple[str, str]  # the working directory, and the text


def find_candidates(files: ProjectFiles, directory: str) -> Iterator[Candidate]:
    for path, line in files.parse_once("", _read_lines).get(directory, ()):
        yield from propose_command(files, directory, line, path)


def _read_lines(files: ProjectFiles, _: str) -> dict[str, list[tuple[str, str]]]:
    """Return the file and the text of every command line, by working directory."""
    paths = [path for path in files.list_paths(".github/workflows") if path.endswith((".yml", ".yaml"))]
    paths.sort(key=lambda path: not _PRIMARY_WORKFLOW.match(posixpath.basename(path)))
    scripts_by_path = {path: _list_github_scripts(files, path) for path in paths}
    scripts_by_path[".gitlab-ci.yml"] = _list_gitlab_scripts(files.read_table(".gitlab-ci.yml"))
    scripts_by_path[".circleci/config.yml"] = _list_circleci_scripts(files.read_table(".circleci/config.yml"))

    lines: dict[str, list[tuple[str, str]]] = {}
    for path, scripts in scripts_by_path.items():
        for directory, script in scripts:
            for line in map(str.strip, script.replace("\\\n", " ").split("\n")):
                if match := _DIRECTORY_CHANGE.fullmatch(line):
                    directory = join_path(directory, match[1])
                    line = match[2] or ""
                lines.setdefault(join_path(directory, ""), []).append((path, line))
    return lines


def _list_github_scripts(files: ProjectFiles, path: str) -> Iterator[_Script]:
    workflow = files.read_table(path)
    triggers = list(get_table(workflow, "on")) or get_texts(workflow.get("on"))
    is_tag_only = triggers == ["push"] and list(get_table(workflow, "on", "push")) == ["tags"]
    if (triggers and _CHECK_TRIGGERS.isdisjoint(triggers)) or is_tag_only or _OTHER_JOB.search(path):
        return
    for name, job in get_table(workflow, "jobs").items():
        if _OTHER_JOB.search(name) or "environment" in get_table(job):
            continue
        defaults = get_table(workflow, "defaults", "run") | get_table(job, "defaults", "run")
        for step in get_items(get_table(job).get("steps")):
            settings = defaults | get_table(step)
            yield get_text(settings.get("working-directory")), get_text(settings.get("run"))


def _list_gitlab_scripts(pipeline: Table) -> Iterator[_Script]:
    for name, definition in pipeline.items():
        job = get_table(definition)
        if not _OTHER_JOB.search(f"{name} {get_text(job.get('stage'))}") and "environment" not in job:
            yield "", "\n".join(get_texts(job.get("script")))


def _list_circleci_scripts(config: Table) -> Iterator[_Script]:
    for name, job in get_table(config, "jobs").items():
        if _OTHER_JOB.search(name):
            continue
        for step in get_items(get_table(job).get("steps")):
            run = get_table(step).get("run")
            yield get_text(get_table(run).get("working_directory")), get_text(get_table(run).get("command", run))
