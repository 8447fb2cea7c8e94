"""Scope alerts for a task that has no plan."""

from tests.support.hooks import WarmHookClient
from tests.support.polling import wait_until

UNRELATED_FILES = {
    "theme/colours.css": "body { background: navy; }\n",
    "deploy/nginx.conf": "server { listen 8080; }\n",
    "mail/newsletter.py": "def send_digest(subscribers):\n    return len(subscribers)\n",
    "game/dice.py": "def roll_dice(sides):\n    return sides\n",
}


def test_inferred_scope_creep_is_a_notice_for_the_user_only(repo):
    for path in ("billing/invoice.py", *UNRELATED_FILES):
        repo.write(path, "\n")
        repo.commit(f"Add {path}")
    agent = WarmHookClient(repo, "[anti_drift]\ncheckpoint_interval = 0")
    agent.submit_prompt("Round the total in billing/invoice.py to cents")
    agent.write_file("billing/invoice.py", "def total(lines):\n    return round(sum(lines), 2)\n")
    for path, content in UNRELATED_FILES.items():
        agent.write_file(path, content)
    (alert_file,) = wait_until(lambda: repo.list_alert_files("scope_creep"))
    agent.run_command("ls")
    assert [(alert["level"], alert["files"]) for alert in repo.get_alerts()] == [("notice", sorted(UNRELATED_FILES))]
    assert agent.agent_contexts == []
    assert len(agent.user_messages) == 1
    assert "revert" not in alert_file.read_text().lower()


def test_status_reports_a_prompt_too_vague_for_inference(repo):
    agent = WarmHookClient(repo).submit_prompt("clean up")
    agent.write_file("a.py")
    wait_until(lambda: "Scope is not judged" in repo.run_cli("status").stdout)
