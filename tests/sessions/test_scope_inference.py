"""Scope inference in a replay, which has the prompts and the edits but no repository."""

import pytest

from antidrift.config import Config
from antidrift.sessions.replay import replay_logs
from tests.support.logs import ClaudeLog

UNRELATED_FILES = {
    "deploy/nginx.conf": "server { listen 8080; }\n",
    "game/dice.py": "def roll_dice(sides):\n    return randint(1, sides)\n",
    "mail/newsletter.py": "def send_digest(subscribers):\n    return len(subscribers)\n",
    "theme/colours.css": "body { background: navy; }\n",
}


def replay_scope_alerts(home, prompt, proposal="", next_prompt=""):
    log = ClaudeLog(home, "/srv/app")
    if proposal:
        log.submit_prompt("What should change?")
        log.write_message(proposal)
    log.submit_prompt(prompt)
    files = {"billing/invoice.py": "def total(lines):\n    return round(sum(lines), 2)\n", **UNRELATED_FILES}
    for path, content in files.items():
        log.edit_file(path, old="", new=content)
    if next_prompt:
        log.submit_prompt(next_prompt)
    (session,) = replay_logs([log.path], Config())
    return [(alert.level, alert.detection.files) for alert in session.alerts.values() if alert.kind == "scope_creep"]


@pytest.mark.parametrize("next_prompt", ["", "Thanks"])
def test_unrelated_edits_raise_a_notice(home, next_prompt):
    alerts = replay_scope_alerts(home, "Round the invoice total to cents", next_prompt=next_prompt)
    assert alerts == [("notice", list(UNRELATED_FILES))]


def test_edits_that_the_user_agreed_to_raise_no_alert(home):
    proposal = f"I would round the invoice total, and rewrite {', '.join(UNRELATED_FILES)}."
    assert replay_scope_alerts(home, "yes", proposal) == []
