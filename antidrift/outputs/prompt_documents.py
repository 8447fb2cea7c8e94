"""Converts the summary of a prompt to the document that the database stores."""

from typing import NamedTuple

from antidrift.monitor.prompt_records import PromptSummary
from antidrift.store.documents import CommitDocument, FileStatDocument, PromptCheckDocument, PromptDocument
from antidrift.util.text import escape_unprintable
from antidrift.util.timestamps import format_timestamp


class GitDetails(NamedTuple):
    line_counts: dict[tuple[str, str], tuple[int, int]]  # added and removed, by the versions before and after
    commits: list[CommitDocument]


def build_prompt_document(summary: PromptSummary, details: GitDetails, resume_command: str) -> PromptDocument:
    record = summary.record
    diffstat = {}
    for path, file in summary.files.items():
        added, removed = details.line_counts.get((file.before, file.after), (None, None))
        diffstat[path] = FileStatDocument(added=added, removed=removed, before=file.before, after=file.after)
        if file.old_path:
            diffstat[path]["renamed_from"] = file.old_path
        if file.unplanned_reason:
            diffstat[path]["reason"] = file.unplanned_reason
    return PromptDocument(
        id=record.id,
        task=summary.task_id,
        number=record.number,
        prompt=escape_unprintable(record.text),
        at=format_timestamp(record.started_at),
        until=format_timestamp(summary.last_active_at),
        state=summary.state,
        agent=escape_unprintable(record.agent.name) if record.agent else None,
        directory=record.agent.launch_directory if record.agent else "",
        resume=resume_command or None,
        file_count=summary.file_count,
        diffstat=diffstat,
        scope_note=summary.scope_note,
        commits=details.commits,
        checks=_list_check_documents(summary),
        constraints=record.constraints,
        active_seconds=round(summary.totals.active_seconds, 2),
        steps=summary.totals.step_count,
        tokens=summary.totals.token_count,
        cost=round(summary.totals.cost, 6) if summary.is_priced and summary.totals.cost else None,
        first_alert=record.first_alert_id,
    )


def _list_check_documents(summary: PromptSummary) -> list[PromptCheckDocument]:
    documents = []
    results = summary.record.results
    for check in results.checks.values():
        # An edit after a failure may or may not have fixed it, so only a failure from before all edits is outdated.
        changed_at = results.last_changed_at if check.status == "passed" else results.first_changed_at
        document = PromptCheckDocument(
            key=check.key,
            kind=check.kind,
            command=check.command,
            result=check.status,
            outdated=check.timestamp < changed_at,
            runner=check.runner,
            message=check.message,
            targets=check.targets,
            at=format_timestamp(check.timestamp),
        )
        documents.append(document)
    return documents
