"""The description of a runner, and the pattern fragments that several languages share."""

from msgspec import Struct

POSITIVE_INTEGER = r"[1-9]\d*+"
SOURCE_LOCATION = r"[^\s:]++:\d++(?::\d++)?+"


class Runner(Struct, frozen=True):
    """How a tool is invoked and what it prints. Every pattern is matched at the start of an output line."""

    invocations: str  # comma-separated alternatives for the leading words of the command
    kind: str
    failure_pattern: str = ""  # only a failing run prints this
    success_pattern: str = ""  # a run that prints this and does not match failure_pattern has passed
    problem_pattern: str = ""  # one failing test or diagnostic; the groups, if any, capture its text
    count_pattern: str = ""  # the groups capture numbers that add up to the problem count
    is_silent_on_success: bool = False
    is_delegating: bool = False  # it runs other tools, so the output of any runner may appear
    selector_options: str = ""  # options whose value selects tests
    selector_flags: str = ""  # options without a value that select tests
    value_options: str = ""  # other options that take a value

    @property
    def name(self) -> str:
        """The first invocation, which is the key of the runner's checks."""
        return self.invocations.partition(",")[0]
