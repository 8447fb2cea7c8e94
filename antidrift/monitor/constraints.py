"""Maintains each session's constraints: adds those that the user states, and lifts those that a prompt revokes."""

from collections.abc import Iterable

from msgspec import structs

from antidrift import shell
from antidrift.analysis.prompt_kinds import is_agreement, is_readable, starts_with_agreement
from antidrift.events import Agent, AgentEvent, CallStarted, HookFired, Prompt
from antidrift.monitor.call_results import CallResult
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.control_events import CallDecided, InstructionsLoaded
from antidrift.monitor.state.constraints import CompiledFile, ConstraintState, SessionConstraints
from antidrift.rules.constraints import requests
from antidrift.rules.constraints.extraction import MAX_ENFORCED_COUNT, MAX_UNENFORCED_COUNT, extract_constraints
from antidrift.rules.constraints.model import Constraint, Origin, Source
from antidrift.rules.constraints.sentences import Sentence, iterate_sentences
from antidrift.rules.history import CallHistory
from antidrift.util.bounded import insert_with_eviction
from antidrift.util.checksums import compute_checksum
from antidrift.util.masking import mask_secrets

_PLAN_SOURCE = "approved plan"
_MAX_SESSIONS = 200
_MAX_MESSAGE_LENGTH = 1500
_MAX_VIOLATION_KEYS = 200
_RETENTION_SECONDS = 30 * 86_400.0
_EMPTY_SESSION_RETENTION_SECONDS = 86_400.0


def get_session(context: MonitorContext, agent: Agent) -> SessionConstraints:
    """Return the session's state, or a blank state that is not stored."""
    return context.state.constraints.sessions.get(agent.session_key) or SessionConstraints()


def list_constraints(state: ConstraintState, session: SessionConstraints) -> list[Constraint]:
    """Return the active constraints of `session`, enforced or not."""
    constraints = []
    for constraint in [*session.stated, *_list_file_constraints(state, session)]:
        if remainder := session.overrides.get(constraint.id, constraint):
            constraints.append(remainder)
    return constraints


def list_enforced_constraints(context: MonitorContext, session: SessionConstraints) -> list[Constraint]:
    if not context.config.anti_drift.guards.constraints:
        return []
    return [constraint for constraint in list_constraints(context.state.constraints, session) if constraint.rules]


def list_exclusive_patterns(context: MonitorContext, agent: Agent) -> list[str]:
    """Return the plan patterns of the only files that the session may change, if a constraint names them."""
    patterns = []
    for constraint in list_enforced_constraints(context, get_session(context, agent)):
        if constraint.kind == "exclusive":
            for pattern in constraint.rules[0].exempt:
                patterns.append(pattern if "/" in pattern.rstrip("/") else f"**/{pattern}")
    return patterns


def list_notes(state: ConstraintState) -> list[str]:
    """Return what was not read of the newest session's prompts and instruction files."""
    session = next(reversed(state.sessions.values()), SessionConstraints())
    notes = list(session.notes)
    for key in session.file_keys:
        notes += state.files[key].notes
    return notes


def needs_instructions(context: MonitorContext, event: AgentEvent) -> bool:
    """Return whether `InstructionsLoaded` must precede `event`."""
    settings = context.config.anti_drift
    if not (settings.enabled and (settings.guards.constraints or settings.guards.git_actions)):
        return False
    is_new_session = event.agent.session_key not in context.state.constraints.sessions
    return isinstance(event, Prompt) or (is_new_session and isinstance(event, HookFired | CallStarted))


def stage_instructions(context: MonitorContext, event: InstructionsLoaded) -> None:
    """Retain `event` for the prompt that follows it, which may turn out to be a duplicate."""
    context.instructions = event
    if event.agent.session_key not in context.state.constraints.sessions:
        session = _renew_session(context, event.agent)
        _load_files(context, session, event)
        _suspend_requestable_constraints(context.state.constraints, session)  # no prompt has been seen


def handle_prompt(context: MonitorContext, agent: Agent, text: str, *, is_mid_turn: bool) -> None:
    if not context.config.anti_drift.guards.constraints:
        return
    if text.startswith('"') and text.endswith('"') and '"' not in text[1:-1].replace('\\"', ""):
        text = text[1:-1].replace('\\"', '"')  # a client may quote a prompt that it got as an argument
    state = context.state.constraints
    session = _renew_session(context, agent)
    command_text = ""
    if context.instructions and context.instructions.agent.session_key == agent.session_key:
        command_text = context.instructions.command_text
        _load_files(context, session, context.instructions)
    source = _build_source(context, "prompt", "prompt")
    if not (context.get_main_agent(agent).last_prompt and is_agreement(text)):
        _end_prompt_work(session)
    request_texts = [text, command_text]
    if starts_with_agreement(text):
        request_texts.append(requests.extract_proposal(session.last_message))
    _lift_constraints(state, session, request_texts, source)
    if not command_text and (text.startswith(("/", "$")) or not is_readable(text)):
        _suspend_requestable_constraints(state, session)
    extraction = extract_constraints(text, source)
    session.notes += [f"A prompt: {note}" for note in extraction.notes]
    # A question that is sent while the agent works does not stop that work.
    stated = [item for item in extraction.constraints if not (is_mid_turn and item.ends_with_prompt)]
    _add_constraints(session, stated, agent)
    if command_text:
        _add_command_constraints(context, session, agent, text.split()[0], command_text)
    session.last_message = ""
    session.passed_keys = []
    session.approved_keys = []


def handle_approved_plan(context: MonitorContext, agent: Agent, text: str) -> None:
    """An approved plan ends a read-only phase, and replaces the previous plan. It lifts nothing else."""
    session = context.state.constraints.sessions.get(agent.session_key)
    if session is None:
        return
    session.stated = [item for item in session.stated if item.kind != "read_only" and item.source != _PLAN_SOURCE]
    source = _build_source(context, "plan", _PLAN_SOURCE)
    _add_constraints(session, extract_constraints(text, source).constraints, agent)


def record_message(context: MonitorContext, agent: Agent, text: str) -> None:
    session = get_session(context, agent)
    if text and not agent.subagent and (session.stated or session.file_keys):
        session.last_message = mask_secrets(text[-2 * _MAX_MESSAGE_LENGTH :])[-_MAX_MESSAGE_LENGTH:]


def record_command_result(context: MonitorContext, agent: Agent, result: CallResult, command: str) -> None:
    """A command counts as run unless it is known to have failed, so a pipe to `tail` does not hide it."""
    session = get_session(context, agent)
    command_result = result.command_result
    if command_result is None or result.event.outcome == "denied":
        return
    if any(constraint.kind == "prerequisite" for constraint in list_enforced_constraints(context, session)):
        if not command_result.failed:
            indexes = tuple(range(len(shell.parse_script(command).commands)))
            command_result = structs.replace(command_result, passed_indexes=indexes)
        session.history.record_command_line(command, command_result, context.now)


def record_decision(context: MonitorContext, event: CallDecided) -> None:
    session = get_session(context, event.agent)
    keys = session.approved_keys if event.is_approved else session.passed_keys
    keys += [violation.key for violation in event.passed_violations]
    del keys[:-_MAX_VIOLATION_KEYS]


def delete_session(context: MonitorContext, agent: Agent) -> None:
    context.state.constraints.sessions.pop(agent.session_key, None)


def export_session(context: MonitorContext, agent: Agent) -> ConstraintState:
    """Return a state with only the session of `agent`, and without its runs, which passed on this worktree's files."""
    state = context.state.constraints
    session = state.sessions.get(agent.session_key)
    if session is None:
        return ConstraintState()
    sessions = {agent.session_key: structs.replace(session, history=CallHistory())}
    return ConstraintState(sessions, {key: state.files[key] for key in session.file_keys}, state.dropped_ids)


def import_session(context: MonitorContext, agent: Agent, exported_state: ConstraintState) -> None:
    state = context.state.constraints
    state.files.update(exported_state.files)
    state.dropped_ids = list(dict.fromkeys([*state.dropped_ids, *exported_state.dropped_ids]))
    if session := exported_state.sessions.get(agent.session_key):
        insert_with_eviction(state.sessions, agent.session_key, session, _MAX_SESSIONS)


def recover_sessions(state: ConstraintState, recovered_state: ConstraintState) -> None:
    """Take the sessions of `recovered_state` that have had a later prompt. To apply that prompt again is harmless."""
    for key, session in recovered_state.sessions.items():
        if key not in state.sessions or state.sessions[key].prompted_at < session.prompted_at:
            insert_with_eviction(state.sessions, key, session, _MAX_SESSIONS)
            state.files.update({file_key: recovered_state.files[file_key] for file_key in session.file_keys})


def drop_constraint(state: ConstraintState, constraint_id: str) -> None:
    for session in state.sessions.values():
        if any(constraint.id == constraint_id for constraint in session.stated):
            session.stated = [constraint for constraint in session.stated if constraint.id != constraint_id]
            return
    state.dropped_ids.append(constraint_id)


def _renew_session(context: MonitorContext, agent: Agent) -> SessionConstraints:
    """Return the stored state of the session, after making it the newest and deleting the expired ones."""
    sessions = context.state.constraints.sessions
    session = get_session(context, agent)
    session.prompted_at = context.now
    insert_with_eviction(sessions, agent.session_key, session, _MAX_SESSIONS)
    for key, other_session in list(sessions.items()):
        retention_seconds = _RETENTION_SECONDS if other_session.stated else _EMPTY_SESSION_RETENTION_SECONDS
        if context.now - other_session.prompted_at > retention_seconds:
            del sessions[key]
    return session


def _build_source(context: MonitorContext, origin: Origin, name: str, directory: str = "") -> Source:
    root_entries = context.instructions.root_entries if context.instructions else frozenset()
    return Source(origin=origin, name=name, paths=context.paths, directory=directory, root_entries=root_entries)


def _load_files(context: MonitorContext, session: SessionConstraints, event: InstructionsLoaded) -> None:
    state = context.state.constraints
    session.notes = list(event.notes)
    session.file_keys = []
    for file in event.files:
        key = f"{file.name} {compute_checksum(file.directory + file.text)}"
        session.file_keys.append(key)
        if key not in state.files:
            extraction = extract_constraints(file.text, _build_source(context, "file", file.name, file.directory))
            constraints = [_assign_id(constraint, file.directory) for constraint in extraction.constraints]
            state.files[key] = CompiledFile(constraints, [f"{file.name}: {note}" for note in extraction.notes])
    used_keys = set()
    for other_session in state.sessions.values():
        used_keys.update(other_session.file_keys)
    state.files = {key: file for key, file in state.files.items() if key in used_keys}


def _list_file_constraints(state: ConstraintState, session: SessionConstraints) -> list[Constraint]:
    constraints: dict[str, Constraint] = {}
    for key in session.file_keys:
        for constraint in state.files[key].constraints:
            if constraint.id not in state.dropped_ids:
                constraints.setdefault(constraint.id, constraint)
    return list(constraints.values())


def _assign_id(constraint: Constraint, namespace: str) -> Constraint:
    """The id depends on the content alone, so a dropped constraint stays dropped when its file is read again."""
    checksum = compute_checksum(f"{namespace} {constraint.kind} {constraint.text}")
    return structs.replace(constraint, id=f"{checksum:08x}")


def _add_constraints(session: SessionConstraints, constraints: Iterable[Constraint], agent: Agent) -> None:
    by_id = {constraint.id: constraint for constraint in session.stated}
    for constraint in constraints:
        constraint = _assign_id(constraint, agent.session_key)
        if constraint.kind == "exclusive":  # it replaces an earlier one, with which it would leave no file to change
            by_id = {key: item for key, item in by_id.items() if item.kind != "exclusive"}
        by_id[constraint.id] = constraint
        session.overrides.pop(constraint.id, None)
    enforced = [constraint for constraint in by_id.values() if constraint.is_enforced]
    unenforced = [constraint for constraint in by_id.values() if not constraint.is_enforced]
    session.stated = [*enforced[-MAX_ENFORCED_COUNT:], *unenforced[-MAX_UNENFORCED_COUNT:]]


def _add_command_constraints(
    context: MonitorContext, session: SessionConstraints, agent: Agent, name: str, text: str
) -> None:
    """Add the constraints of a slash command, except those that only order its steps."""
    source = _build_source(context, "plan", name)
    request = requests.parse_request(list(iterate_sentences(text, is_markdown=True)), source)
    constraints = []
    for constraint in extract_constraints(text, source).constraints:
        if remainder := requests.apply_request(constraint, request):
            constraints.append(structs.replace(remainder, ends_with_prompt=True))
    _add_constraints(session, constraints, agent)


def _end_prompt_work(session: SessionConstraints) -> None:
    session.overrides = {}
    session.stated = [constraint for constraint in session.stated if not constraint.ends_with_prompt]


def _lift_constraints(state: ConstraintState, session: SessionConstraints, texts: list[str], source: Source) -> None:
    file_constraints = _list_file_constraints(state, session)
    if not (session.stated or file_constraints):
        return
    sentences: list[Sentence] = []
    for text in texts:
        sentences += iterate_sentences(text, is_markdown=False)
    request = requests.parse_request(sentences, source)
    session.stated = list(filter(None, (requests.apply_request(item, request) for item in session.stated)))
    for constraint in file_constraints:
        if current := session.overrides.get(constraint.id, constraint):
            remainder = requests.apply_request(current, request)
            if remainder != constraint:
                session.overrides[constraint.id] = remainder


def _suspend_requestable_constraints(state: ConstraintState, session: SessionConstraints) -> None:
    """A prompt that cannot be read may be the request that "unless asked" refers to."""
    for constraint in list_constraints(state, session):
        if constraint.allows_on_request:
            session.overrides[constraint.id] = None
