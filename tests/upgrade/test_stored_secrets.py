"""The secrets that the release stored in clear are erased by the upgrade, and nothing else is."""

from tests.support.hooks import connect_to_daemon
from tests.support.polling import wait_until
from tests.support.secrets import PlantedSecrets


def test_stored_secrets_are_erased(repo, upgrade):
    secrets = PlantedSecrets()
    repo.write("MISTAKES.md", "# My notes\n- Intent: `mine`\n")
    agent = connect_to_daemon(repo).submit_prompt(f"Fix db_pass: {secrets.create_value('closed prompt')}")
    for _ in range(2):
        agent.run_command(f"tool --pass {secrets.create_value('command')}", f"Pwd={secrets.create_value('output')};", 1)
    repo.run_cli("task", "done")
    agent.submit_prompt(f"Check smtp_pass: {secrets.create_value('open prompt')}")
    agent.write_file("app.py")
    repo.run_cli("report")
    wait_until(lambda: "smtp_pass" in (repo.root / "ACTIVE_TASKS.md").read_text())
    leaking_names = {name for _, name in secrets.find_leaks(repo.root)}
    assert {"ACTIVE_TASKS.md", "MISTAKES.md", "daemon.log", "report.html"} <= leaking_names

    upgrade()

    assert repo.get_task()["intent"] == "Check smtp_pass: [masked]"
    assert repo.get_task()["touched"] == ["app.py"]
    assert "tool --pass [masked]" in repo.get_alerts("error_cascade")[0]["summary"]
    wait_until(lambda: not secrets.find_leaks(repo.root))
    mistakes_text = (repo.root / "MISTAKES.md").read_text()
    assert mistakes_text.startswith("# My notes\n- Intent: `mine`\n")
    assert mistakes_text.endswith("- DRIFT DETECTED: Error Cascade\n")
    assert "db_pass" not in mistakes_text
