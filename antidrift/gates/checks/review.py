"""The `review` check. It applies if a review has ever been recorded in the repository, or the config requires it."""

from antidrift.config import TIERS
from antidrift.errors import AntidriftError
from antidrift.gates.check import define_check
from antidrift.gates.context import Context
from antidrift.gates.model import Finding, SkipCheck
from antidrift.store.gate_results import GateStore
from antidrift.tree.git import Git
from antidrift.util.masking import format_excerpt
from antidrift.workspace import Workspace

_MAX_COMMENT_CHARACTERS = 2000
_SUGGESTION = "Have it reviewed, then run `antidrift gate review --by NAME`."


def record_review(workspace: Workspace, reviewer: str, comment: str = "", task_id: int | None = None) -> None:
    """Store a review that covers the next commit, and every commit of the task `task_id`."""
    head = Git(workspace.root).resolve_revision()
    GateStore(workspace).add_review(
        task_id, head, format_excerpt(reviewer), format_excerpt(comment, _MAX_COMMENT_CHARACTERS)
    )


@define_check("review", hard=False)
def check_review(context: Context) -> Finding:
    task = context.subject.task
    tier = task["tier"] if task else context.config.routing.thresholds.get_tier(len(context.changed))
    if TIERS.index(tier) < TIERS.index("MODERATE"):
        return Finding("pass", f"a {tier} change needs no review")

    try:
        reviews = GateStore(context.workspace).list_reviews()
    except AntidriftError as error:
        raise SkipCheck(f"reviews cannot be read: {error}") from None
    if not reviews and not context.is_required("review"):
        raise SkipCheck("no review has ever been recorded here")

    head = context.git.resolve_revision()
    for review in reviews:
        if review["head"] == head or (task and review["task"] == task["id"]):
            return Finding("pass", f"reviewed by {review['reviewer']}")
    return Finding("fail", f"no review is recorded for this {tier} change.", suggestion=_SUGGESTION)
