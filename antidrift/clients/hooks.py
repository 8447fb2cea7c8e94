"""The interface that a client with hooks implements."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from antidrift.events import Agent, AgentEvent, Call

HookPhase = Literal[
    "start",  # a session starts, or its context was compacted
    "prompt",
    "before",  # before a call, which the response can deny
    "after",
    "stop",  # the main agent's turn ends, which the response can block
    "end",  # a session ends
    "other",
]

# Returns the shell command of a hook, given any extra arguments for it.
type CommandBuilder = Callable[..., str]


class HookInvocation(Struct, kw_only=True):
    """One invocation of a hook, in a form that is independent of the client."""

    event: str  # the client's name for the hook event
    phase: HookPhase
    agent: Agent
    cwd: str = ""
    events: list[AgentEvent] = []  # for the monitor, which drops those that the log has already reported
    call: Call | None = None  # the call that is about to run
    log_path: str = ""  # the session's log, if the payload names it
    can_add_context: bool = False  # whether `HookResponse.agent_context` would reach the model
    is_context_transient: bool = False  # whether that context would be in the model's next request only
    can_show_message: bool = True  # whether `HookResponse.user_message` would reach the user
    follows_blocked_stop: bool = False  # whether a hook blocked the previous stop
    may_change_work_tree: bool = False  # whether `call` would move the agent to another worktree
    new_work_tree: str = ""  # a directory in the worktree to which the call that has ended moved the agent
    awaited_call_id: str = ""  # a call that has ended, and whose result is only in the log
    response_data: str = ""  # a value from the payload that the adapter's `encode` needs


class HookResponse(Struct, kw_only=True):
    block_reason: str = ""  # if not empty, denies the call or blocks the stop
    agent_context: str = ""
    user_message: str = ""


class HookCommandContext(NamedTuple):
    """The arguments and environment with which the client ran the hook command."""

    arguments: list[str]
    environment: Mapping[str, str]  # only the variables that hook.py forwards


class HookProblem(NamedTuple):
    problem: str
    fix: str
    is_untrusted_directory: bool = False  # which is normal where the user does not run that client


class UserHookAdapter(NamedTuple):
    """How a client's user-level hooks differ from its project hooks. The file format is the same."""

    get_file: Callable[[Mapping[str, str]], Path]  # given the environment
    # (work tree root, environment): the reasons why user-level hooks would not run there.
    find_problems: Callable[[Path, Mapping[str, str]], list[HookProblem]]
    is_plugin_enabled: Callable[[Mapping[str, str]], bool] = lambda environment: False
    post_install_instructions: str = ""


class HookAdapter(NamedTuple):
    """Installs a client's hooks, and converts their payloads and responses."""

    file: str  # where the hooks are installed, relative to the work tree root
    program: str  # the client's executable
    # (payload, timestamp, context): the invocation, or None if it is irrelevant.
    decode: Callable[[dict[str, Any], float, HookCommandContext], HookInvocation | None]
    # (invocation, response): the JSON object to print. If it is empty, the hook prints nothing.
    encode: Callable[[HookInvocation, HookResponse], dict[str, Any]]
    # (content of `file` or None, command builder): the new content. Raises ValueError.
    install: Callable[[bytes | None, CommandBuilder], bytes]
    # (content of `file`): the new content, or None if the file contained nothing else.
    remove: Callable[[bytes], bytes | None]
    # (work tree root, environment): the reasons why installed hooks would not run.
    find_problems: Callable[[Path, Mapping[str, str]], list[HookProblem]]
    user_level: UserHookAdapter
    other_hook_globs: tuple[str, ...] = ()  # other project files from which the client loads hooks
    other_settings_files: tuple[str, ...] = ()  # other files that can disable hooks, relative to the root or to `~`
    disable_setting: str = ""  # the key that disables hooks
    # Linked worktrees below this directory, "/" or relative to the main worktree, run the main worktree's `file`.
    inheriting_directory: str = ""
    may_drop_denial_reason: bool = False
    post_install_instructions: str = ""
    requires_review: bool = False  # whether the client skips a changed hook entry until the user has reviewed it
    has_exclusive_messages: bool = False  # whether a response with a user message can contain nothing else
    # Set for a client that also runs Claude Code's hooks. (payload, context): whether this client sent the payload.
    is_claude_hook_sender: Callable[[dict[str, Any], HookCommandContext], bool] | None = None
