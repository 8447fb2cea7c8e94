"""The phrases that the terminal page, the Markdown and the HTML report share."""

from antidrift.review.findings import get_rank, is_superseded
from antidrift.review.model import Finding, ReviewedPrompt
from antidrift.store.documents import FileStatDocument, PromptCheckDocument, PromptDocument
from antidrift.util.text import format_count

_CHECK_RESULTS = {
    "preexisting": "failed before too",
    "inconclusive": "no result",
    "not_started": "not run",
}
_STATES = {"working": "working", "waiting": "waiting", "unknown": "end not seen"}


def format_request(prompt: ReviewedPrompt) -> str:
    return prompt.document["prompt"] or "(no prompt was seen)"


def format_finding_name(finding: Finding) -> str:
    return finding.kind.replace("_", " ")


def format_file_count(document: PromptDocument) -> str:
    if document["file_count"] is None:
        return "files unknown"
    if not document["file_count"]:
        return "no change"
    return format_count(document["file_count"], "file")


def format_line_totals(document: PromptDocument) -> str:
    stats = [stat for stat in document["diffstat"].values() if stat["added"] is not None]
    if not stats:
        return ""
    return f"+{sum(stat['added'] or 0 for stat in stats)} -{sum(stat['removed'] or 0 for stat in stats)}"


def format_line_counts(stat: FileStatDocument) -> str:
    if stat["added"] is None:
        return ""
    return f"+{stat['added']} -{stat['removed']}"


def format_change_kind(stat: FileStatDocument) -> str:
    if "renamed_from" in stat:
        return f"renamed from {stat['renamed_from']}"
    if stat["before"] == "":
        return "new"
    if stat["after"] == "":
        return "deleted"
    return ""


def format_outcome(document: PromptDocument) -> str:
    """Return the state of an unfinished prompt, or else the overall result of its checks."""
    if document["state"] != "done":
        return _STATES[document["state"]]
    results = set()
    for check in document["checks"]:
        if not is_superseded(check, document["checks"]):
            results.add("outdated" if check["outdated"] else check["result"])
    if "failed" in results:
        return "checks fail"
    if "preexisting" in results:
        return "old failure"
    if "passed" in results:
        return "checks pass" if len(results) == 1 else "part checked"
    if document["file_count"] and document["id"]:  # format 1 stored no checks
        return "unchecked"
    return ""


def format_check_result(check: PromptCheckDocument) -> str:
    result = _CHECK_RESULTS.get(check["result"], check["result"])
    if check["outdated"]:
        return f"{result}, before later changes"
    return result


def format_commit_count(document: PromptDocument) -> str:
    if not document["commits"]:
        return ""
    return format_count(len(document["commits"]), "commit")


def format_active_time(document: PromptDocument) -> str:
    seconds = document["active_seconds"]
    if seconds is None:
        return ""
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min"


def format_cost(document: PromptDocument) -> str:
    if document["cost"] is None:
        return ""
    return f"${document['cost']:.2f}"


def list_totals(document: PromptDocument) -> list[str]:
    totals = [
        f"{format_file_count(document)} {format_line_totals(document)}".strip(),
        format_outcome(document),
        format_commit_count(document),
        format_active_time(document),
        f"{document['tokens']:,} tokens" if document["tokens"] else "",
        format_cost(document),
    ]
    return list(filter(None, totals))


def sort_by_priority(prompts: list[ReviewedPrompt]) -> list[ReviewedPrompt]:
    """Return the prompts that have findings, most severe first, and then the others in their order."""
    prompts_with_findings = [prompt for prompt in prompts if prompt.findings]
    prompts_with_findings.sort(key=lambda prompt: get_rank(prompt.findings[0]))
    return prompts_with_findings + [prompt for prompt in prompts if not prompt.findings]
