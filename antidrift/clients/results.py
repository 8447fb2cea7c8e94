"""The result of a tool call, as parsed from a client's output text."""

from typing import NamedTuple, Self

from antidrift.events import Agent, CallEnded, Outcome


class ToolResult(NamedTuple):
    outcome: Outcome
    output: str = ""
    exit_code: int | None = None
    process_id: str = ""  # the client's id for the command's process or shell

    @classmethod
    def from_exit_code(cls, exit_code: int | None, output: str = "", process_id: str = "") -> Self:
        """Return the result of a command that has exited. An unknown `exit_code` counts as success."""
        return cls("error" if exit_code else "ok", output, exit_code, process_id)

    def to_event(self, timestamp: float, agent: Agent, call_id: str) -> CallEnded:
        return CallEnded(timestamp, agent, call_id, self.outcome, self.output, self.exit_code)
