"""The stored record of what a session and its subagents have changed, run, committed and pushed. All text is masked."""

from typing import Literal

from msgspec import Struct

from antidrift.analysis.claims import Claim, ParsedMessage
from antidrift.monitor.state.base import StoredStruct
from antidrift.shell.model import RunStatus


class CheckRun(StoredStruct, kw_only=True):
    kind: str
    key: str
    status: RunStatus | Literal["running"]
    timestamp: float  # the run saw the changes before this time
    call_id: str = ""
    label: str = ""
    error: str = ""
    problems: str = ""  # the failing tests and files that its output names
    targets: list[str] = []
    implied_kinds: list[str] = []  # the other kinds of check that it may include
    passed_count: int = 0


class FileWrite(StoredStruct, kw_only=True):
    timestamp: float
    checksums: tuple[int, int] | None = None  # of the old and the new text
    is_cosmetic: bool = False
    repaired_kind: str = ""  # "lint" or "types" if that check was failing; such an edit rarely affects other checks
    is_restore: bool = False  # a removal, or a copy of an earlier version


class Action(StoredStruct, kw_only=True):
    """An attempt to commit, push, deploy or run a program."""

    timestamp: float
    call_id: str
    label: str
    error: str = ""  # empty unless it failed


class Evidence(StoredStruct, kw_only=True):
    runs: list[CheckRun] = []
    writes: dict[str, list[FileWrite]] = {}  # by path
    actions: dict[str, Action] = {}  # the last attempt, by claim kind
    crash: Action | None = None  # the last program that ended with an unhandled error
    reported_command: str = ""  # a command that the current prompt shows failing, until the agent runs it
    prompted_at: float = 0
    last_call_at: float = 0
    last_execution_at: float = 0  # of a command or tool that may have exercised the code
    last_opaque_check_at: float = 0  # when the agent may have learnt a check's result from an unrecognised source
    last_opaque_action_at: float = 0  # when a script, tool or subagent may have written, committed or pushed
    last_git_query_at: float = 0
    last_subagent_call_at: float = 0
    is_stashed: bool = False
    last_message: ParsedMessage | None = None  # the main agent's, if it has claims and no call has followed
    open_claims: dict[str, list[Claim]] = {}  # by alert key


class Finding(Struct):
    """Why a claim is unverified."""

    reason: str
    is_refutation: bool = False  # the log shows the opposite, and does not merely lack support
    call_id: str = ""
    files: list[str] = []
