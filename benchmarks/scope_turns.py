"""Builds cases for scope inference from agent logs: the user's prompts, and the edits that followed."""

import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from antidrift.clients.logs import LogReader, list_logs
from antidrift.events import AgentEvent, AgentMessage, Call, CallEnded, CallStarted, PlanApproved, Prompt
from antidrift.scope import Request
from antidrift.tree.diffs import FileDiff
from antidrift.tree.git import Git

_MAX_UNRELATED_TURNS = 3
_PATCH_FILE_HEADER = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.*)\n", re.MULTILINE)
_PATCH_HUNK_HEADER = re.compile(r"^@@.*\n", re.MULTILINE)


class Edit(NamedTuple):
    path: str
    old_text: str | None  # None if the edit replaces the entire file
    new_text: str | None  # None if the edit deletes the file


class Turn(NamedTuple):
    log_path: Path
    commit_id: str  # the last commit before the prompt
    request: Request  # its context is the agent's previous message and any plan that the user approved
    diffs: list[FileDiff]


class _PromptEvents(NamedTuple):
    prompt: Prompt
    events: list[AgentEvent]  # up to the next prompt


def read_turns_by_clone(arguments: list[str]) -> Iterator[tuple[Git, list[Turn]]]:
    """Yield each clone with the turns in its logs. Each of `arguments` is CLONE=LOG_DIRECTORY."""
    logs_by_clone: dict[str, list[Path]] = {}
    for argument in arguments:
        clone, _, log_directory = argument.partition("=")
        logs_by_clone.setdefault(clone, []).extend(sorted(Path(log_directory).rglob("*.jsonl")))
    for clone, log_paths in logs_by_clone.items():
        git = Git(Path(clone).resolve())
        turns: list[Turn] = []
        for log_path in log_paths:
            turns.extend(_read_turns(log_path, git))
        yield git, turns


def pair_with_unrelated_turns(turns: list[Turn]) -> Iterator[tuple[Turn, list[Turn]]]:
    """Yield each turn with a sample of the turns from other sessions that changed none of its files."""
    rng = random.Random(0)
    for turn in turns:
        changed_paths = {diff.path for diff in turn.diffs}
        candidates = []
        for other in turns:
            if other.log_path != turn.log_path and changed_paths.isdisjoint(diff.path for diff in other.diffs):
                candidates.append(other)
        yield turn, rng.sample(candidates, min(_MAX_UNRELATED_TURNS, len(candidates)))


def _read_turns(log_path: Path, git: Git) -> Iterator[Turn]:
    """Yield the turns in which an edit tool changed a file under the agent's launch directory."""
    prompts: tuple[str, ...] = ()
    last_message = ""
    earlier_paths: list[str] = []
    for prompt, events in _group_events_by_prompt(log_path):
        prompts += (prompt.text,)
        context = [last_message]
        for event in events:
            if isinstance(event, PlanApproved):
                context.append(event.text)
            elif isinstance(event, AgentMessage):
                last_message = event.text

        output = git.run("rev-list", "-1", "--first-parent", f"--before=@{prompt.timestamp:.0f}", "HEAD")
        commit_id = output.decode().strip()
        if not commit_id:
            continue
        diffs = _apply_edits(git, commit_id, _collect_edits(events, prompt.agent.launch_directory))
        if diffs:
            yield Turn(log_path, commit_id, Request(prompts, tuple(context), tuple(earlier_paths)), diffs)
            paths = [diff.path for diff in diffs]
            earlier_paths = [path for path in earlier_paths if path not in paths] + paths


def _group_events_by_prompt(log_path: Path) -> list[_PromptEvents]:
    """Group the agent events of a log, except the messages of subagents."""
    groups: list[_PromptEvents] = []
    for event in _read_events(log_path):
        if isinstance(event, Prompt):
            groups.append(_PromptEvents(event, []))
        elif isinstance(event, AgentMessage) and event.agent.subagent:
            continue
        elif groups and isinstance(event, AgentEvent):
            groups[-1].events.append(event)
    return groups


def _read_events(log_path: Path) -> Iterator[object]:
    for log in list_logs(log_path):
        for events in LogReader(log).decode_records():
            yield from events


def _collect_edits(events: list[AgentEvent], launch_directory: str) -> list[Edit]:
    """Return the successful edits under `launch_directory`, with paths relative to it."""
    successful_ids = {event.call_id for event in events if isinstance(event, CallEnded) and event.outcome == "ok"}
    edits = []
    for event in events:
        if not isinstance(event, CallStarted) or event.call.id not in successful_ids:
            continue
        for edit in _parse_edit_call(event.call):
            path = edit.path.removeprefix(f"{launch_directory}/")
            if not path.startswith(("/", "..")):
                edits.append(edit._replace(path=path))
    return edits


def _parse_edit_call(call: Call) -> Iterator[Edit]:
    if call.kind != "edit" or not call.paths:
        return
    if "input" in call.args:
        yield from _parse_patch(call.args["input"])
    elif "content" in call.args:
        yield Edit(call.paths[0], None, call.args["content"])
    else:
        for edit in call.args.get("edits", [call.args]):
            yield Edit(call.paths[0], edit.get("old_string", ""), edit.get("new_string", ""))


def _parse_patch(patch: str) -> Iterator[Edit]:
    fields = _PATCH_FILE_HEADER.split(patch)
    for action, path, body in zip(fields[1::3], fields[2::3], fields[3::3], strict=True):
        if action == "Update":
            for hunk in _PATCH_HUNK_HEADER.split(body):
                yield Edit(path, _select_hunk_lines(hunk, " -"), _select_hunk_lines(hunk, " +"))
        elif action == "Add":
            yield Edit(path, None, _select_hunk_lines(body, "+"))
        else:
            yield Edit(path, None, None)


def _select_hunk_lines(hunk: str, markers: str) -> str:
    """Return the lines of `hunk` that start with one of the characters in `markers`, without that character."""
    return "".join(line[1:] for line in hunk.splitlines(keepends=True) if line[0] in markers)


def _apply_edits(git: Git, commit_id: str, edits: list[Edit]) -> list[FileDiff]:
    """Return the diffs that `edits` produce on the files of `commit_id`."""
    paths = list(dict.fromkeys(edit.path for edit in edits))
    before = dict(zip(paths, git.read_blobs(f"{commit_id}:{path}" for path in paths), strict=True))
    after = dict(before)
    for path, old_text, new_text in edits:
        content = after[path] or b""
        if new_text is None:
            after[path] = None
        elif old_text is None:
            after[path] = new_text.encode()
        elif old_text.encode() in content:
            after[path] = content.replace(old_text.encode(), new_text.encode(), 1)
        else:
            # The work tree was ahead of the commit, so the missing old_text is appended to the original.
            before[path] = (before[path] or b"") + f"\n{old_text}".encode()
            after[path] = content + f"\n{new_text}".encode()
    return [FileDiff(path, before[path], after[path]) for path in paths if before[path] != after[path]]
