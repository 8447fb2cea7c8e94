"""Converts the monitor's state from format 1, which stored every field of an aggregate in one flat object."""

from typing import Any

type _Object = dict[str, Any]


def upgrade_state(state: _Object) -> _Object:
    return {
        # The ids of decisions and timeline entries now continue from their tables.
        "last_ids": _select_keys(state["counters"], task="tasks", alert="alerts", approval="approvals"),
        "tasks": {task_id: upgrade_task(task) for task_id, task in state["tasks"].items()},
        "agents": {key: _upgrade_agent(worker) for key, worker in state["workers"].items()},
        "alerts": {key: _upgrade_alert(alert) for key, alert in state["alerts"].items()},
        "write_windows": {key: _upgrade_write_window(claim) for key, claim in state["claims"].items()},
        "approvals": {key: _upgrade_approval(approval) for key, approval in state["approvals"].items()},
        "last_edit_at": state["last_edit"],
    }


def upgrade_task(task: _Object) -> _Object:
    carried_alerts = []
    for leftover in task["leftovers"]:
        carried_alerts.append(_select_keys(leftover, "baselines", alert_key="episode", limit="allowed"))
    inference = _select_keys(task["round"], reasons="guessed", skip_reason="silence")
    return _select_keys(
        task,
        "id",
        "title",
        "mistakes",
        session_key="session",
        opened_at="opened",
        last_active_at="last_at",
        closed_at="closed",
        has_fixed_tier="tier_is_fixed",
        last_call_label="last_step",
        resolved_escalations="escalated",
    ) | {
        "unit": _upgrade_work_unit(task["round"]),
        "history": [{"timestamp": timestamp, "kind": kind, "text": text} for timestamp, kind, text in task["history"]],
        "prompts": _select_keys(
            task, "context", texts="prompts", outside_paths="named_paths", last_agent_message="last_said"
        ),
        "assignment": _select_keys(
            task,
            agent_names="agents",
            requested_agent="for_agent",
            coordinator_key="coordinator",
            predecessor_id="after",
        ),
        "usage": _select_keys(task, "cost", step_count="steps", token_count="tokens", unpriced_model="unpriced"),
        "test_runs": _upgrade_test_runs(task["testing"]),
        "gates": _select_keys(
            task,
            failure_summary="failed_gate",
            failed_baselines="unsettled",
            delivered_warnings="gate_warnings",
            has_unchecked_push="has_pushed",
        ),
        "detector_states": {"scope_creep": {"carried_alerts": carried_alerts}, "inferred_scope": inference},
    }


def upgrade_journal_entries(entries: list[_Object]) -> list[_Object]:
    return list(map(_upgrade_journal_entry, entries))


def _select_keys(source: _Object, *unchanged_keys: str, **old_keys: str) -> _Object:
    """Return the values of `unchanged_keys`, and the value of each of `old_keys` under its new key."""
    selected = {key: source[key] for key in unchanged_keys}
    return selected | {new_key: source[old_key] for new_key, old_key in old_keys.items()}


def _upgrade_work_unit(unit: _Object) -> _Object:
    plan_state = _select_keys(unit, "tier", declared_in_unit="plan_round", is_approved="approved")
    plan_state["expansions"] = [
        _select_keys(expansion, "paths", "reason", timestamp="at") for expansion in unit["expansions"]
    ]
    if plan := unit["plan"]:
        plan_state["declared"] = _select_keys(
            plan, "paths", file_count="count", is_read_only="read_only", base_directory="folder"
        )
    changes = _select_keys(
        unit,
        "moves",
        has_write_call="edited",
        permitted_paths="permitted",
        paths="touched",
        unplanned_paths="unplanned",
        formatted_paths="formatted",
    )
    return _select_keys(unit, "number", started_at="started", failure_count="failures") | {
        "plan": plan_state,
        "timer": _select_keys(unit, "counted_until", seconds="active"),
        "changes": changes | {"files": _upgrade_changed_files(unit["touches"])},
        "gates": _select_keys(
            unit,
            has_passed_pre_execute="is_cleared",
            has_reported_conflict="knows_of_conflict",
            post_execute_checksum="gated",
        ),
        "detector_states": {
            "checkpoint": _select_keys(unit, drift_count="signs_then"),
            "test_weakening": _select_keys(unit, run_findings="narrowed"),
        },
    }


def _upgrade_changed_files(touches: dict[str, _Object]) -> dict[str, _Object]:
    changed_files = {}
    for path, touch in touches.items():
        changed_files[path] = _select_keys(
            touch,
            "baseline",
            "content",
            "first_content",
            "has_baseline",
            first_changed_at="at",
            call_ids="calls",
            is_formatting_only="formatted",
            agent_keys="workers",
            confirmation_reason="doubt",
            has_ambiguous_author="is_uncertain",
            rename_partner="partner",
        )
        if changed_files[path].get("confirmation_reason", "").startswith(("someone else", "it was moved")):
            changed_files[path]["requires_force"] = True
    return changed_files


def _upgrade_test_runs(testing: _Object) -> _Object:
    failing_runs = [
        _select_keys(
            run, "label", "error", "targets", call_id="call", timestamp="at", problems="failing", fixed_at="until"
        )
        for run in testing["reds"]
    ]
    return {"failing": failing_runs}


def _upgrade_agent(worker: _Object) -> _Object:
    echoes = worker["echoes"]
    activity = _select_keys(
        worker,
        "state",
        is_awaiting_permission="is_waiting",
        working_since="since",
        turn_started_at="turn_started",
        last_event_at="last_at",
        subagent_returned_at="resumed_at",
        session_ended_at="ended_at",
    )
    activity["last_hook_at"] = echoes["fired_at"]
    if activity["state"] == "unsure":
        activity["state"] = "unknown"
    calls = _select_keys(
        worker, "attempt", batch_id="batch", turn_edits="edited", task_file_locked_until="holds_board_until"
    )
    calls["by_id"] = {call_id: _upgrade_running_call(step) for call_id, step in worker["running"].items()}
    calls["has_failed_since_edit"] = bool(worker["streak"])
    dedup = _select_keys(echoes, "calls", last_hook_event_at="told_at", generated_id_count="made_ids")
    dedup["texts"] = [[name.replace("Said", "AgentMessage"), *fields] for name, *fields in echoes["texts"]]
    return _select_keys(worker, "last_prompt", task_id="task", prerequisites="history") | {
        "identity": _select_keys(worker["agent"], "client", "session", "subagent", "role", launch_directory="folder"),
        "activity": activity,
        "calls": calls,
        "dedup": dedup,
        "feedback": _select_keys(worker, text="pending", was_stop_blocked="was_held", conflict_paths="warned_off"),
        "detector_states": {
            "blind": {"step_count": echoes["unhooked"]},
            "error_cascade": _upgrade_cascade_state(worker),
            "loop": _select_keys(worker, "last_call_at", recent_calls="recent", alert_key="loop"),
        },
    }


def _upgrade_running_call(step: _Object) -> _Object:
    return _select_keys(
        step,
        *("id", "tool", "kind", "label", "attempt", "command", "checksum", "moves"),
        started_at="at",
        written_paths="writes",
        reverted_paths="undoes",
        is_read_only="reads_only",
        is_background="background",
        is_wait="waits",
        spawns_subagent="spawns",
    )


def _upgrade_cascade_state(worker: _Object) -> _Object:
    repeats = {}
    for call_id, repeat in worker["repeats"].items():
        repeats[call_id] = _select_keys(repeat, "signature", "is_check", "steps_since", problem_count="size")
        repeats[call_id]["failures"] = _upgrade_failures(repeat["failures"])
    cascades = []
    for cascade in worker["cascades"]:
        failures = _upgrade_failures(cascade["failures"])
        cascades.append(_select_keys(cascade, alert_key="episode", attempt_count="attempts") | {"failures": failures})
    return {
        "consecutive_failures": _upgrade_failures(worker["streak"]),
        "interrupting_attempt": worker["streak_broken_in"],
        "repeats": repeats,
        "cascades": cascades,
    }


def _upgrade_failures(failures: list[_Object]) -> list[_Object]:
    return [_select_keys(failure, "attempt", "key", "label", "error", call_id="call") for failure in failures]


def _upgrade_alert(alert: _Object) -> _Object:
    agent_levels = dict(alert["told"])
    user_level = agent_levels.pop("", None)
    return _select_keys(alert, "id", timestamp="at", task_id="task", agent_name="agent") | {
        "detection": _select_keys(
            alert,
            *("kind", "summary", "level", "title", "evidence", "advice", "files", "audience", "answer"),
            call_ids="calls",
            lost_versions="lost",
        ),
        "status": _select_keys(alert, "state", expires_at="expires", is_false_alarm="false_alarm"),
        "delivery": {"agent_levels": agent_levels, "user_level": user_level, "blocked_agents": alert["held"]},
        "revertible_files": _upgrade_changed_files(alert["touches"]),
    }


def _upgrade_approval(approval: _Object) -> _Object:
    return _select_keys(approval, "id", "label", "rule", requested_at="at", is_granted="granted")


def _upgrade_write_window(claim: _Object) -> _Object:
    return _upgrade_call_evidence(claim) | _select_keys(
        claim,
        "paths",
        started_at="start",
        ended_at="end",
        background_since="background_from",
        may_write_any_file="any_file",
        is_paused="paused",
    )


def _upgrade_call_evidence(source: _Object) -> _Object:
    """Convert the fields that a write window and an attribution share."""
    return _select_keys(
        source,
        task_id="task",
        call_id="call",
        agent_key="worker",
        is_formatter="formats",
        is_import="imports",
        is_passive="harmless",
    )


def _upgrade_journal_entry(entry: _Object) -> _Object:
    change = _select_keys(
        entry["change"],
        *("path", "before", "after"),
        timestamp="at",
        unobserved_since="since",
        is_imported="imported",
        is_cosmetic="cosmetic",
        discarded_dirty_since="discards",
    )
    attributions = {
        key: _upgrade_call_evidence(mark) | _select_keys(mark, "strength") for key, mark in entry["marks"].items()
    }
    return {"change": change, "recorded_at": entry["seen"], "attributions": attributions}
