"""Derives prompts from a task that format 1 stored. It has the files and the time of its last prompt only."""

from antidrift.store.documents import FileStatDocument, PromptDocument, TaskDocument, TimelineDocument

_NO_ALERT_ID = (1 << 63) - 1


def build_legacy_prompts(
    task: TaskDocument,
    entries: list[TimelineDocument],
    alert_times: dict[int, str],
    first_record: PromptDocument | None,
) -> list[PromptDocument]:
    """Return the prompts of `task` that precede `first_record`, which exists if the task outlived the upgrade."""
    from antidrift.util.masking import mask_secrets  # format 1 masked less

    starts = [(entry["at"], entry["label"]) for entry in entries if entry["kind"] == "prompt"]
    if not starts:
        starts = [(task["opened"], task["intent"])]
    if first_record:
        starts = [start for start in starts if start[0] < first_record["at"]][: first_record["number"] - 1]
    prompts = []
    for number, (started_at, text) in enumerate(starts, 1):
        prompt = _build_empty_prompt(task, number, started_at, mask_secrets(text))
        later_alert_ids = [alert_id for alert_id, timestamp in alert_times.items() if timestamp >= started_at]
        prompt["first_alert"] = min(later_alert_ids, default=_NO_ALERT_ID)
        prompts.append(prompt)
    for entry in entries:
        earlier_prompts = [prompt for prompt in prompts if prompt["at"] <= entry["at"]]
        if earlier_prompts and (first_record is None or entry["at"] < first_record["at"]):
            earlier_prompts[-1]["until"] = max(earlier_prompts[-1]["until"], entry["until"])
    if first_record is None:
        _add_last_unit(prompts[-1], task)
        if len(prompts) == 1:
            prompts[0]["steps"] = task["steps"]
            prompts[0]["tokens"] = task["tokens"]
            prompts[0]["cost"] = task["cost"] or None
    return prompts


def _build_empty_prompt(task: TaskDocument, number: int, started_at: str, text: str) -> PromptDocument:
    return PromptDocument(
        id=0,
        task=task["id"],
        number=number,
        prompt=text,
        at=started_at,
        until=started_at,
        state="done",
        agent=", ".join(task["agents"]) or None,
        directory="",
        resume=None,
        file_count=None,
        diffstat={},
        scope_note="",
        commits=[],
        checks=[],
        constraints=[],
        active_seconds=None,
        steps=None,
        tokens=None,
        cost=None,
        first_alert=_NO_ALERT_ID,
    )


def _add_last_unit(prompt: PromptDocument, task: TaskDocument) -> None:
    reasons = dict.fromkeys(task["unplanned"], "outside the plan")
    if task["inferred"]:
        reasons = task["inferred"]["reasons"]
    for path in task["touched"]:
        prompt["diffstat"][path] = FileStatDocument(added=None, removed=None, before=None, after=None)
        if path in reasons:
            prompt["diffstat"][path]["reason"] = reasons[path]
    prompt["file_count"] = len(task["touched"])
    prompt["active_seconds"] = task["active_seconds"]
    if task["state"] != "closed" and any(agent["state"] != "idle" for agent in task["workers"]):
        prompt["state"] = "working"
