"""Records the user's prompts and the context that scope inference reads with them."""

from collections.abc import Iterable

from antidrift.events import CallEnded
from antidrift.monitor import plans, references, timeline
from antidrift.monitor.context import MonitorContext
from antidrift.monitor.state import AgentState, RunningCall, Task
from antidrift.monitor.state.tasks import PromptHistory
from antidrift.util.masking import mask_head
from antidrift.util.text import format_line
from antidrift.workspace.paths import PathResolver

_MAX_PROMPT_LENGTH = 8_000
_MAX_PROPOSAL_LENGTH = 6_000
_MAX_TITLE_LENGTH = 500
_MAX_TODO_ITEM_LENGTH = 300
_MAX_PROMPTS = 20
_MAX_CONTEXT_ITEMS = 40
_MAX_OUTSIDE_PATHS = 200


def add_prompt(context: MonitorContext, task: Task, agent: AgentState, text: str) -> None:
    history = task.prompts
    prompt = mask_head(text, _MAX_PROMPT_LENGTH)
    history.texts.append(prompt)
    del history.texts[1:-_MAX_PROMPTS]
    history.context = []
    if history.last_agent_message:
        history.context.append(history.last_agent_message)
        history.last_agent_message = ""
    add_outside_paths(history, context.paths, prompt)
    if not task.is_declared:
        plans.add_requested_paths(context, task, prompt)
    agent.last_prompt = prompt[:_MAX_TITLE_LENGTH]
    timeline.record_entry(context, task, "prompt", format_line(prompt), agent)


def add_outside_paths(history: PromptHistory, paths: PathResolver, prompt: str) -> None:
    outside_paths = dict.fromkeys([*history.outside_paths, *paths.find_outside_paths(prompt)])
    history.outside_paths = list(outside_paths)[-_MAX_OUTSIDE_PATHS:]


def set_last_agent_message(history: PromptHistory, text: str) -> None:
    history.last_agent_message = mask_head(text, _MAX_PROPOSAL_LENGTH)


def add_referenced_text(context: MonitorContext, task: Task, text: str) -> None:
    """Add to the request a plan that the user approved, or something to which the prompt refers."""
    masked_text = mask_head(text, _MAX_PROPOSAL_LENGTH)
    _add_context(task.prompts, [masked_text])
    plans.add_requested_paths(context, task, masked_text)


def add_call_output(context: MonitorContext, task: Task, call: RunningCall, event: CallEnded) -> None:
    if event.outcome == "ok" and task.prompts.texts and references.fetches_reference(call, task.prompts.texts[-1]):
        add_referenced_text(context, task, event.output)


def add_todo_items(history: PromptHistory, items: tuple[str, ...]) -> None:
    if items:
        _add_context(history, (mask_head(item, _MAX_TODO_ITEM_LENGTH) for item in items))


def _add_context(history: PromptHistory, masked_texts: Iterable[str]) -> None:
    history.context = list(dict.fromkeys([*history.context, *masked_texts]))
    del history.context[1:-_MAX_CONTEXT_ITEMS]
