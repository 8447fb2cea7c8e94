import pytest

from antidrift.config.notify import Notify
from antidrift.monitor.state import Alert, Detection
from antidrift.outputs.documents import build_alert_document
from antidrift.outputs.notify import RateLimiter


def build_alert(alert_id, **fields):
    alert = Alert(id=alert_id, timestamp=0, detection=Detection(kind="loop", summary=f"Alert {alert_id}"))
    return {**build_alert_document(alert), **fields}


def submit_alerts(limiter, now, *alerts):
    for alert in alerts:
        limiter.record_alert(alert, is_new=True)
    return limiter.take_due_notifications(now, Notify().per_minute)


def get_alert_ids(notifications):
    """Return the alert ID and the batched alert IDs of every notification."""
    alert_ids = []
    for notification in notifications:
        batched_ids = [alert["id"] for alert in notification.batched_alerts]
        alert_ids.append((notification.alert["id"], batched_ids))
    return alert_ids


@pytest.fixture
def exhausted_limiter():
    """A rate limiter with no quota left for the current minute."""
    limiter = RateLimiter([])
    for alert_id in (1, 2, 3):
        assert get_alert_ids(submit_alerts(limiter, alert_id, build_alert(alert_id))) == [(alert_id, [])]
    return limiter


def test_only_open_warnings_are_sent():
    ignored_alerts = [
        build_alert(1, level="notice"),
        build_alert(2, kind="checkpoint"),
        build_alert(3, state="resolved"),
    ]
    assert submit_alerts(RateLimiter([]), 0, *ignored_alerts) == []


def test_alerts_over_the_limit_are_sent_later_as_one_batch(exhausted_limiter):
    assert (
        submit_alerts(
            exhausted_limiter,
            10,
            build_alert(4),
            build_alert(5),
            build_alert(6, kind="scope_creep"),
            build_alert(7),
            build_alert(8),
        )
        == []
    )
    exhausted_limiter.record_alert(build_alert(4, state="resolved"), is_new=True)
    exhausted_limiter.record_alert(build_alert(8, state="acknowledged"), is_new=True)
    exhausted_limiter.record_alert(build_alert(5, summary="It grew"), is_new=False)
    assert (exhausted_limiter.is_due(60, 3), exhausted_limiter.is_due(61, 3)) == (False, True)
    (notification,) = exhausted_limiter.take_due_notifications(70, 3)
    assert notification.body.splitlines() == [
        "It grew",
        notification.alert["user_advice"],
        "And 3 more: scope creep, loop, loop (resolved)",
    ]
    assert not exhausted_limiter.is_due(1000, 3)


def test_escalation_bypasses_the_limit_and_batches_pending_alerts(exhausted_limiter):
    submit_alerts(exhausted_limiter, 10, build_alert(4))
    assert get_alert_ids(submit_alerts(exhausted_limiter, 11, build_alert(5, level="escalated"))) == [(5, [4])]


def test_burst_drops_no_alert():
    assert get_alert_ids(submit_alerts(RateLimiter([]), 0, *map(build_alert, range(1, 7)))) == [
        (1, []),
        (2, []),
        (3, [4, 5, 6]),
    ]


def test_clock_set_back_does_not_suppress_notifications(exhausted_limiter):
    assert get_alert_ids(submit_alerts(exhausted_limiter, -3600, build_alert(4))) == [(4, [])]
