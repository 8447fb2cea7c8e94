"""The `task`, `plan` and `approval` checks: a task must be specified before work starts."""

from antidrift.gates.check import define_check
from antidrift.gates.context import Context
from antidrift.gates.intent.keywords import extract_topic_words
from antidrift.gates.model import Finding, SkipCheck

_TIERS_REQUIRING_APPROVAL = ("COMPLEX", "ARCHITECTURAL")
_GOAL_WORDS = ("test", "lint", "build", "fail", "error", "typo")  # too general to match a diff, but define a task
_TASK_SUGGESTION = (
    "Say what should change and where, on the Task line of a ROUTING DECISION or with `antidrift task start`."
)
_PLAN_SUGGESTION = "Name them on the Files line of a ROUTING DECISION, or with `antidrift task start --files`."
_APPROVAL_SUGGESTION = "Show the plan to the user, who approves it with `antidrift task approve`."


@define_check("task", hard=False)
def check_task(context: Context) -> Finding:
    intent = context.intent
    if not intent.strip():
        return Finding("fail", "no task is defined.", suggestion=_TASK_SUGGESTION)
    if not extract_topic_words(intent) and not any(word in intent.lower() for word in _GOAL_WORDS):
        return Finding("fail", "the task is too vague to check work against.", suggestion=_TASK_SUGGESTION)
    return Finding("pass", "the task is defined")


@define_check("plan", hard=False)
def check_plan(context: Context) -> Finding:
    plan = context.task["plan"]
    if context.planned_patterns or (plan and (plan["read_only"] or plan["count"] is not None)):
        return Finding("pass", "the plan says which files, or how many")
    # Most prompts have no plan, and a warning for each would train users to ignore warnings.
    is_plan_expected = context.subject.by_hand or context.is_required("plan") or context.is_enforce_mode
    if not is_plan_expected and context.task["tier"] not in _TIERS_REQUIRING_APPROVAL:
        raise SkipCheck("no plan was declared, so scope is inferred")
    return Finding("fail", "no files are identified.", suggestion=_PLAN_SUGGESTION)


@define_check("approval", hard=False)
def check_approval(context: Context) -> Finding:
    tier = context.task["tier"]
    if tier not in _TIERS_REQUIRING_APPROVAL or not context.config.anti_drift.require_plan_approval:
        return Finding("pass", "this plan needs no approval")
    if context.task["approved"]:
        return Finding("pass", "the plan is approved")
    return Finding("fail", f"this {tier} plan is not approved.", suggestion=_APPROVAL_SUGGESTION)
