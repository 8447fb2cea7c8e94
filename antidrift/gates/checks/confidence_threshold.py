"""The `confidence` check on the confidence that an agent reports for its output."""

from antidrift.errors import AntidriftError
from antidrift.gates.check import Check, FunctionCheck, define_check
from antidrift.gates.context import Context
from antidrift.gates.model import Finding, SkipCheck

_ROUNDING_DIGITS = 9  # removes floating-point error from the thresholds


def confidence(threshold: float = 0.7, margin: float = 0.1, step: float = 0) -> Check:
    """Return a check that passes from `threshold` and warns within `margin` below it.

    Every attempt after the first adds `step` to `threshold`.
    """

    def run_check(context: Context) -> Finding:
        reported = context.subject.confidence
        if reported is None:
            raise SkipCheck("no confidence was given")
        if not 0 <= reported <= 1:
            raise AntidriftError(f"confidence must be between 0 and 1, got {reported}")

        attempt = context.subject.attempt
        pass_threshold = round(threshold + step * (attempt - 1), _ROUNDING_DIGITS)
        pass_threshold = min(max(pass_threshold, 0), 1)
        message = f"confidence {reported:g}, with {pass_threshold:g} wanted at attempt {attempt}."
        if reported >= pass_threshold:
            return Finding("pass", message, reported)
        if reported >= round(pass_threshold - margin, _ROUNDING_DIGITS):
            return Finding("warn", message, reported)
        return Finding("fail", message, reported)

    return FunctionCheck("confidence", run_check)


@define_check("confidence", hard=True)
def check_confidence(context: Context) -> Finding:
    settings = context.settings.output
    return confidence(settings.confidence, settings.confidence_margin, settings.confidence_step)(context)
