"""Distinguishes the user's prompts from other text that a client records in the user role."""

from antidrift.events import Agent, AgentEvent, Prompt, TurnStarted

FEEDBACK_PREFIX = "antidrift:"  # starts every message that antidrift sends to an agent


def decode_user_message(
    timestamp: float, agent: Agent, text: str, generated_prefixes: tuple[str, ...] = ()
) -> AgentEvent:
    """Return Prompt if the user wrote `text`, and otherwise TurnStarted.

    A subagent's instructions, antidrift's reason for blocking a stop, and the client's own messages, which start with
    one of `generated_prefixes`, all arrive in the user role.
    """
    text = text.strip()
    if not text or agent.subagent or text.startswith((FEEDBACK_PREFIX, *generated_prefixes)):
        return TurnStarted(timestamp, agent)
    return Prompt(timestamp, agent, text)
