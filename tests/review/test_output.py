"""The terminal page, diffs, Markdown, `--global` and `task list`."""

import json
import random
import subprocess
import time

import pytest
from rich.cells import cell_len

from antidrift.errors import AntidriftError
from antidrift.events import Prompt, SessionEnded, TurnEnded
from tests.support.hooks import WarmHookClient, connect_to_daemon
from tests.support.monitor_harness import AGENT
from tests.support.recorded_session import RecordedSession
from tests.support.repo import Repo
from tests.support.terminal import run_on_terminal

PASSWORD = "hunter" + "2222"
KEY_LINES = ["MIIEvQIBADANBgkqhkiG9w0BAQEFAASC" + f"{number:032d}" for number in range(12)]
PRIVATE_KEY = "\n".join(["-----BEGIN " + "PRIVATE KEY-----", *KEY_LINES, "-----END " + "PRIVATE KEY-----\n"])


@pytest.fixture
def session(repo):
    return RecordedSession(repo, files={"key.txt": PRIVATE_KEY})


def play_past_session(session, prompt, age_seconds):
    timestamp = time.time() - age_seconds
    for event in (Prompt(timestamp, AGENT, prompt), TurnEnded(timestamp, AGENT), SessionEnded(timestamp, AGENT)):
        session.monitor.apply(event)


@pytest.mark.parametrize("column_count", [60, 80, 120])
def test_page_has_findings_first_and_one_line_for_a_good_turn(session, column_count):
    session.play_turn("アプリを直して\x1b[2J\n" * 20, "echo B >> src/app.py")
    session.play_turn("Update it, but don't touch lib/", "sh update.sh")
    lines = session.run_cli("review", column_count=column_count).splitlines()
    assert lines[1].startswith("! 1.2")
    assert lines[-3] == "    $ antidrift task revert --task 1 lib/a.py"
    assert lines[-2].startswith("✓ 1.1")
    assert ("1 file" in lines[-2], "unchecked" in lines[-2]) == (True, True)
    assert max(map(cell_len, lines)) <= column_count
    assert "\x1b" not in "".join(lines)


def test_terminal_shows_the_findings_and_the_latest_prompts_on_one_screen(session):
    for number in range(40):
        play_past_session(session, f"Question {number}", 1000 - number)
    session.play_turn("Update it, but don't touch lib/", "sh update.sh")
    assert len(session.run_cli("review", "--global").splitlines()) > 40
    with run_on_terminal(session.repo, "review", "--global") as terminal:
        terminal.process.wait()
        lines = terminal.output.splitlines()
    assert (len(lines), lines[1].startswith("! "), "Question 39" in lines[-1]) == (23, True, True)


def test_period_defaults_to_the_last_day_of_work(session):
    for prompt, age_days in (("Old", 9), ("Thursday", 3.5), ("Friday", 3)):
        play_past_session(session, prompt, age_days * 86_400)

    def list_requests(*args):
        return [prompt["prompt"] for prompt in session.list_prompts(*args)]

    assert list_requests() == ["Thursday", "Friday"]
    assert list_requests("--since", "2w") == ["Old", "Thursday", "Friday"]
    assert (list_requests("--since", "12h"), list_requests("1")) == ([], ["Old"])
    assert session.run_cli("review", "--since", "12h").startswith("No prompt was recorded since")


@pytest.mark.parametrize("options", [["--diff"], ["--diff", "--json"], ["--diff", "--markdown"]])
def test_secrets_are_masked_even_if_the_hunk_lacks_what_identifies_them(session, options):
    session.play_turn(f"Use password={PASSWORD}", f"sed -i 7s/M/N/ key.txt; echo DB_PASSWORD={PASSWORD} > app.env")
    output = session.run_cli("review", *options)
    assert "+DB_PASSWORD=[masked]" in output
    assert "-[masked]" in output
    assert (PASSWORD in output, KEY_LINES[0][1:20] in output) == (False, False)
    assert PASSWORD.encode() not in session.workspace.database.read_bytes()


def test_diff_applies_to_the_old_content(repo):
    generator = random.Random(1)

    def generate_text():
        choices = ["", "a", "-- b", "++ c", "@@ -1 +1 @@", "é", *map(str, range(12))]
        return "".join(generator.choice(choices) + "\n" for _ in range(generator.randrange(1, 25)))

    paths = [f"file{number}.txt" for number in range(30)]
    session = RecordedSession(repo, files={path: generate_text() for path in paths})
    contents = {path: generate_text() for path in paths}
    for path, content in contents.items():
        (repo.root.parent / path).write_text(content)
    session.play_turn("Rewrite them", "cp ../file*.txt .")
    (prompt,) = session.list_prompts("--diff")
    repo.run_git("checkout", ".")
    patch = "".join(f"{diff}\n" for diff in prompt["diffs"].values())
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=repo.root, check=True)
    assert {path: (repo.root / path).read_text() for path in paths} == contents


def test_diff_selects_paths_and_says_what_it_cannot_show(session):
    session.play_turn("Change it", "echo B >> src/app.py; printf '\\0' > logo.png; chmod +x update.sh")
    assert "logo.png\n\\" not in session.run_cli("review", "1.1", "--diff", "src/")
    output = session.run_cli("review", "1.1", "--diff")
    assert "+++ b/logo.png\n\\ The file is binary" in output
    assert "to 100755" in output
    session.play_turn("Explain it")
    session.save()
    for snapshot in (session.workspace.state_directory / "snapshots").iterdir():
        snapshot.unlink()
    assert "+++ b/src/app.py\n\\ The content is no longer stored" in session.run_cli("review", "1.1", "--diff")
    for args, message in ((["1.1", "lib"], "did not change lib"), (["1.7"], "no prompt has the id 1.7")):
        with pytest.raises(AntidriftError, match=message):
            session.run_cli("review", *args)


def test_markdown_quotes_all_recorded_text_and_has_no_local_command(session):
    session.play_turn("@team `x` <b>y</b>\n# z; don't touch lib/", "sh update.sh; echo '````' > '[a](b).md'")
    markdown = session.run_cli("review", "--markdown", "--diff")
    assert "### ⚠️ `` @team `x` <b>y</b> # z; don't touch lib/ ``" in markdown
    assert "  - `[a](b).md` +1 -0" in markdown
    assert "`````diff\n" in markdown
    assert ("--resume" in markdown, str(session.repo.root) in markdown) == (False, False)


def test_global_review_covers_removed_worktrees_and_reports_an_unreadable_one(session, tmp_path):
    session.play_turn("Change the app", "echo B >> src/app.py")
    linked = RecordedSession(session.repo.add_worktree("side"), files={"side.txt": "x\n"})
    linked.play_turn("Update it, but don't touch lib/", "sh update.sh")
    linked.save()
    session.repo.run_git("worktree", "remove", "--force", linked.repo.root)
    broken = RecordedSession(Repo(tmp_path / "broken"))
    broken.save()
    broken.workspace.database.write_bytes(b"not a database" * 100)

    review = json.loads(session.run_cli("review", "--global", "--json"))

    assert [prompt["id"] for prompt in review["prompts"]] == ["project:1.1", "side:1.1"]
    assert [(finding["root"], finding["kind"]) for finding in review["findings"]] == [(str(broken.repo.root), "blind")]
    (finding,) = review["prompts"][1]["findings"]
    assert "+B = 2" in session.run_cli(*finding["command"].split()[1:])
    assert [prompt["id"] for prompt in session.list_prompts()] == ["1.1", "side:1.1"]
    assert "side" not in session.run_cli("review", "--markdown")


def test_task_list_shows_past_tasks(session):
    assert session.run_cli("task", "list") == "No task was recorded.\n"
    for prompt, age_seconds in (("First", 90_000), ("Second", 600), ("Third " * 50, 300)):
        play_past_session(session, prompt, age_seconds)
    note, second, third = session.run_cli("task", "list", "--last", "2").splitlines()
    assert (note, second.split()[0], len(third)) == ("The last 2 tasks; --last N lists more.", "2", 80)
    assert second.split()[-3:] == ["closed", "claude-code", "Second"]
    tasks = json.loads(session.run_cli("task", "list", "--global", "--since", "1h", "--json"))["tasks"]
    assert [task["id"] for task in tasks] == ["project:2", "project:3"]


def test_daemon_infers_scope_and_counts_lines_before_the_session_ends(repo):
    names = ("billing", "export", "mailer", "search")
    for name in (*names, "timeout"):
        repo.write(f"{name}.py", f"def start_{name}():\n    return 1\n")
    repo.commit()
    agent = connect_to_daemon(repo).submit_prompt("Raise the timeout in timeout.py to 30 seconds")
    agent.run_command("; ".join(["sed -i s/1/30/ timeout.py", *(f"echo 'x_{n} = 2' >> {n}.py" for n in names)]))
    agent.end_turn()
    agent.send_event("SessionEnd", reason="other")
    repo.run_cli("stop")
    (prompt,) = repo.run_cli_json("review")["prompts"]
    assert prompt["unplanned"] == [f"{name}.py" for name in names]
    assert [stat["added"] for stat in prompt["diffstat"].values()] == [1] * 5


def test_prompt_that_the_hooks_of_two_worktrees_report_counts_once(repo):
    worktree = repo.add_worktree("side")
    own_hook = connect_to_daemon(worktree)
    main_hook = WarmHookClient(repo, session=own_hook.session, cwd=worktree.root)
    for prompt in ("First", "Second"):  # The first one starts the main worktree's daemon.
        own_hook.submit_prompt(prompt)
        main_hook.submit_prompt(prompt)
    assert [prompt["prompt"] for prompt in worktree.run_cli_json("review")["prompts"]] == ["First", "Second"]
