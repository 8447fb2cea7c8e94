"""The advice for the three kinds of drift, which their detectors and a checkpoint answer of DRIFTING both give."""

SCOPE_CREEP = [
    "Revert to the plan: put the unplanned files back as they were (`antidrift task revert`).",
    "Expand the plan with a reason: write a `PLAN EXPANSION:` block with `Files:` and `Reason:` lines,"
    " or run `antidrift task expand GLOB --reason TEXT`.",
    "Or escalate to the user: write a line `ESCALATE: <why>`, and stop.",
]
ERROR_CASCADE = [
    "Stop: do not run the same thing again.",
    "List the other approaches that could work, and try the most promising one.",
]
TIME_OVERRUN = [
    "Is the approach still viable?",
    "Can the scope shrink?",
    "Is something blocking?",
    "Should partial work be committed?",
]

SCOPE_CREEP_FOR_USER = (
    "Revert the unplanned files with `antidrift task revert --task {task_id}`,"
    " or expand the plan with `antidrift task expand GLOB --reason TEXT`."
)
ERROR_CASCADE_FOR_USER = "Read the errors. If the agent does not change its approach, stop it and suggest another."
TIME_OVERRUN_FOR_USER = (
    "Check whether the approach is still viable and whether something is blocking."
    " If not, let it continue, shrink the scope or commit the partial work."
)
