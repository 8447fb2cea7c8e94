"""`review` shows the tasks that the first release stored, as far as their data allows."""

from tests.support.hooks import connect_to_daemon


def summarize_prompts(repo):
    return [(prompt["id"], prompt["prompt"], prompt["files"]) for prompt in repo.run_cli_json("review")["prompts"]]


def test_tasks_of_the_release_are_shown_before_and_after_the_migration(repo, installation):
    agent = connect_to_daemon(repo)
    repo.run_cli("task", "start", "Fix the parser", "--files", "parser/")
    agent.run_command("touch a.py b.py c.py d.py")
    repo.run_cli("task", "done")
    agent.submit_prompt("Write the guide")
    agent.write_file("guide.md")
    agent.submit_prompt("Add an index")
    agent.write_file("index.md")
    agent.end_turn()
    repo.run_cli("stop")
    installation.replace_package()

    expected_prompts = [
        ("1.1", "Fix the parser", ["a.py", "b.py", "c.py", "d.py"]),
        ("2.1", "Write the guide", []),
        ("2.2", "Add an index", ["index.md"]),
    ]
    assert summarize_prompts(repo) == expected_prompts
    page = repo.run_cli("review").stdout
    assert "scope creep: 4 files changed outside the plan" in page
    assert "files unknown" in page
    assert "did not store the content" in repo.run_cli("review", "1", "--diff").stdout

    repo.run_cli("start")
    agent.submit_prompt("Add a glossary")
    agent.write_file("glossary.md")
    assert summarize_prompts(repo) == [*expected_prompts, ("2.3", "Add a glossary", ["glossary.md"])]
