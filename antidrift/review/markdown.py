"""Renders a review for a pull request. All recorded text is code, so it can be no link, mention or markup.

It has no commands, which would publish session ids and local directories.
"""

from antidrift.outputs.markdown import format_code_block, format_code_span
from antidrift.review import texts
from antidrift.review.diffs import read_diffs
from antidrift.review.model import Finding, Review, ReviewedPrompt
from antidrift.util.masking import mask_secrets
from antidrift.util.text import format_count

_MAX_LISTED_FILES = 20
_MAX_DIFF_LINES = 300  # for each prompt; the size of a pull request's description is limited


def render_markdown(review: Review, diff_paths: list[str] | None) -> str:
    """With `diff_paths`, add the diffs of the files under them or, if the list is empty, of all files."""
    attention_count = sum(bool(prompt.findings) for prompt in review.prompts)
    lines = ["## Agent review", "", f"{format_count(len(review.prompts), 'prompt')}, {attention_count} with findings."]
    if review.other_findings:
        lines += ["", *(_format_finding(finding) for _, finding in review.other_findings)]
    for prompt in texts.sort_by_priority(review.prompts):
        lines += ["", *_list_prompt_lines(prompt)]
        if diff_paths is not None:
            lines += _list_diff_lines(prompt, diff_paths)
    return "\n".join(lines)


def _list_prompt_lines(prompt: ReviewedPrompt) -> list[str]:
    document = prompt.document
    mark = "⚠️ " if prompt.findings else ""
    lines = [f"### {mark}{format_code_span(texts.format_request(prompt), 200)}", ""]
    lines += map(_format_finding, prompt.findings)
    totals = texts.list_totals(document)
    if document["agent"]:
        totals.append(format_code_span(document["agent"]))
    if prompt.worktree.name:
        totals.append(format_code_span(prompt.worktree.name))
    lines.append(f"- {' · '.join(totals)}")
    for path, stat in list(document["diffstat"].items())[:_MAX_LISTED_FILES]:
        mark = "**unplanned**" if "reason" in stat else ""
        lines.append(" ".join(filter(None, ["  -", format_code_span(path), texts.format_line_counts(stat), mark])))
    if (omitted_count := (document["file_count"] or 0) - _MAX_LISTED_FILES) > 0:
        lines.append(f"  - and {omitted_count} more")
    for check in document["checks"]:
        lines.append(f"- Check {format_code_span(check['command'])}: {texts.format_check_result(check)}")
    for commit in document["commits"]:
        lines.append(f"- Commit {commit['id'][:10]} {format_code_span(commit['subject'])}")
    return lines


def _format_finding(finding: Finding) -> str:
    # Format 1 masked less, and this text is meant to be published.
    return f"- **{texts.format_finding_name(finding)}**: {format_code_span(mask_secrets(finding.summary))}"


def _list_diff_lines(prompt: ReviewedPrompt, paths: list[str]) -> list[str]:
    diff_lines = []
    for diff in read_diffs(prompt, paths, _MAX_DIFF_LINES):
        diff_lines += diff.unified_lines
    if not diff_lines:
        return []
    return ["", "<details><summary>Diff</summary>", "", format_code_block(diff_lines, "diff"), "", "</details>"]
