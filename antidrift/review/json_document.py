"""The document that `review --json` prints."""

from typing import Any

from antidrift.review.commands import format_resume_command
from antidrift.review.model import Review, ReviewedPrompt, qualify_id
from antidrift.store import history


def build_review_document(review: Review, diff_paths: list[str] | None) -> dict[str, Any]:
    """With `diff_paths`, add the diffs of the files under them or, if the list is empty, of all files."""
    findings = [{"root": str(worktree.root), **finding._asdict()} for worktree, finding in review.other_findings]
    prompts = list(map(_build_prompt_document, review.prompts))
    if diff_paths is not None:
        from antidrift.review.diffs import read_diffs

        for prompt, document in zip(review.prompts, prompts, strict=True):
            document["diffs"] = {diff.path: "\n".join(diff.unified_lines) for diff in read_diffs(prompt, diff_paths)}
    return {"since": review.since or None, "prompts": prompts, "findings": findings}


def _build_prompt_document(prompt: ReviewedPrompt) -> dict[str, Any]:
    worktree = prompt.worktree
    document: dict[str, Any] = {
        **prompt.document,
        "id": prompt.id,
        "task": qualify_id(worktree, prompt.document["task"]),
        "root": str(worktree.root),
        "resume": format_resume_command(prompt) or None,
        "files": sorted(prompt.document["diffstat"]),
        "unplanned": prompt.unplanned_paths,
        "alerts": history.qualify_ids(worktree, prompt.alerts) if worktree.name else prompt.alerts,
        "findings": [finding._asdict() for finding in prompt.findings],
    }
    del document["first_alert"], document["directory"]
    return document
