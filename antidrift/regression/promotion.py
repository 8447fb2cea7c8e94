"""Records comparisons, and changes the active version by promotion or rollback."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from antidrift.errors import AntidriftError
from antidrift.outputs.markdown import format_code_span
from antidrift.regression import versions
from antidrift.regression.history import Decision, History, describe_version, edit_history, format_paths
from antidrift.regression.results import Comparison
from antidrift.regression.versions import Version
from antidrift.util.masking import mask_secrets
from antidrift.util.text import format_list
from antidrift.workspace import Workspace


class NotApproved(AntidriftError):
    """The version to promote has no GO against the active version on the current cases."""


class Switch(NamedTuple):
    """The result of a promotion or a rollback."""

    version: Version
    previous_name: str
    changed_paths: list[str]


def record_comparison(
    workspace: Workspace, old_name: str, new_name: str, comparison: Comparison, cases_fingerprint: str
) -> None:
    details = [f"Passed: {old_name} {comparison.old.score}, {new_name} {comparison.new.score}"]
    for category, case_names in comparison.findings.items():
        if case_names:
            details.append(f"{category.title()}: {', '.join(map(format_code_span, case_names))}")
    with edit_history(workspace) as history:
        history.decisions.append(
            Decision(
                action=comparison.verdict,
                version=new_name,
                base_version=old_name,
                cases_fingerprint=cases_fingerprint,
                details=details,
            )
        )


def promote_version(workspace: Workspace, name: str | None, compute_cases_fingerprint: Callable[[], str]) -> Switch:
    """Activate the version `name`, or the last one compared. The cases are read only if there is a GO to verify."""
    with edit_history(workspace) as history:
        if name is None:
            comparisons = history.list_comparisons()
            if not comparisons:
                raise NotApproved("nothing has been compared yet: run `antidrift regress compare OLD NEW`")
            name = comparisons[0].version
        version = history.get_version(name)
        if name != history.active_name:
            _require_approval(history, name, compute_cases_fingerprint)
        return _activate_version(workspace, history, version, "promote", details=[])


def roll_back_to_version(workspace: Workspace, name: str, note: str) -> Switch:
    with edit_history(workspace) as history:
        version = history.get_version(name)
        details = []
        if note:
            details.append(f"Reason: {format_code_span(mask_secrets(note))}")
        if not history.has_been_active(name):
            details.append("This version had never been active")
        return _activate_version(workspace, history, version, "rollback", details)


def _require_approval(history: History, name: str, compute_cases_fingerprint: Callable[[], str]) -> None:
    remediation = f"run `antidrift regress compare {history.active_name} {name}`"
    comparison = _find_latest_comparison(history, name)
    if comparison is None:
        raise NotApproved(f"{name} has no GO against the active version: {remediation}")
    if comparison.action != "GO":
        raise NotApproved(f"{name} is NO-GO against {history.active_name}, so it is not promoted")
    if comparison.cases_fingerprint != compute_cases_fingerprint():
        raise NotApproved(f"the cases have changed since the GO for {name}: {remediation}")


def _find_latest_comparison(history: History, name: str) -> Decision | None:
    """Return the latest comparison of the active version with the version `name`."""
    for comparison in history.list_comparisons():
        if comparison.base_version == history.active_name and comparison.version == name:
            return comparison
    return None


def _activate_version(
    workspace: Workspace,
    history: History,
    version: Version,
    action: Literal["promote", "rollback"],
    details: list[str],
) -> Switch:
    differences = versions.find_differences(workspace, version)
    unregistered_paths = versions.find_unregistered_paths(differences, history.versions.values())
    if unregistered_paths:
        raise AntidriftError(
            f"unregistered edits in {format_list(unregistered_paths)} would be lost;"
            " store them with `antidrift regress register NAME`, or revert them"
        )
    versions.restore_files(workspace, version, differences)

    switch = Switch(version, history.active_name, list(differences))
    is_repeated_promotion = action == "promote" and not differences and history.active_name == version.name
    if not is_repeated_promotion:
        details = [*details, *describe_version(version), f"Changed: {format_paths(switch.changed_paths, 'no file')}"]
        history.decisions.append(
            Decision(action=action, version=version.name, base_version=switch.previous_name, details=details)
        )
    history.active_name = version.name
    return switch
