"""The result of a call that must not run."""

from msgspec import Struct, field

DEFAULT_REMEDIATION = "Do not work around this. Go on without it, or ask the user."


class Denial(Struct):
    """`explain --json` prints these fields under their encoded names."""

    rule: str
    reason: str
    remediation: str = field(default=DEFAULT_REMEDIATION, name="way")
    is_approvable: bool = field(default=False, name="approvable")
    prerequisite: str = field(default="", name="needs")  # the command or tool that must pass first

    @property
    def text(self) -> str:
        """The message for the agent."""
        return f"antidrift: denied ({self.rule}): {self.reason.rstrip('.')}. {self.remediation}"


class SoftDenial(Struct):
    """An objection that rests on inference. `monitor.decisions.soft_denials` decides whether it stops the call."""

    rule: str
    reason: str  # quotes the evidence, so that the agent can evaluate it
    remediation: str
    evidence_key: str  # a repeated call passes only while this is unchanged
    is_irreversible: bool = False
