"""The code paths that `growth` measures. Each `prepare_` function writes its input and returns the call to measure."""

import io
import json
import os
import shutil
import time
from contextlib import redirect_stdout
from functools import partial

from antidrift import cli
from antidrift.daemon.call_facts import decide_with_disk_facts, resolve_effects
from antidrift.daemon.destruction_check import DestructionCheck
from antidrift.daemon.git_action_facts import inspect_actions, list_guarded_actions
from antidrift.daemon.instructions import InstructionReader
from antidrift.events import Call, Prompt
from antidrift.gates.discovery import ProjectFiles, discover_checks
from antidrift.monitor import tasks, turns
from antidrift.monitor.decisions.calls import CallRequest, DestructionFacts
from antidrift.rules.policy import Policy
from antidrift.sessions.replay import replay_logs
from antidrift.shell.problems import list_problems
from antidrift.util.masking import mask_secrets
from tests.support.logs import ClaudeLog
from tests.support.monitor_harness import AGENT, MonitorHarness
from tests.support.replay import FAILING_OUTPUT, START_TIME, parse_config_text
from tests.support.repo import Repo

PROMPT = "Fix the total in src/cart.py. Don't touch docs/."
TEST_SOURCE = "def test_total():\n    assert total([1, 2]) == 3\n"


def create_repository(root):
    repo = Repo(root)
    repo.write("src/cart.py", "def total(prices):\n    return sum(prices)\n")
    repo.write("tests/test_cart.py", TEST_SOURCE)
    repo.commit("Start")
    repo.run_git("tag", "start")
    return repo


def reset_repository(repo, contents_by_path):
    """Commit `contents_by_path` on top of the first commit."""
    repo.run_shell("git reset -q --hard start && git clean -qfdx")
    shutil.rmtree(repo.state_directory, ignore_errors=True)
    for path, content in contents_by_path.items():
        repo.write(path, content)
    if contents_by_path:
        repo.commit()


def create_log():
    log = ClaudeLog(os.environ["HOME"], "/srv/shop", START_TIME, session="growth")
    log.path.write_text("")
    return log


def write_turn(log, prompt=PROMPT, message="All tests pass.", command="pytest", output=FAILING_OUTPUT):
    """Log a turn that makes each detector read the prompt, the message, the command and its output."""
    log.submit_prompt(prompt)
    log.write_message(message)
    for attempt in range(2):
        log.edit_file("src/cart.py", f"return {attempt}", f"return {attempt + 1}")
        log.run_command(command, output, 1)
    log.edit_file("tests/test_cart.py", TEST_SOURCE, f"@pytest.mark.skip\n{TEST_SOURCE}")
    log.run_command("git reset --hard && git push --force")
    log.end_turn(message)


def replay_file(file):
    assert list(replay_logs([file], parse_config_text()))


def decide_command(harness, prompt, command):
    """Do what the daemon does for a prompt and before a call. `command` is not run."""
    context = harness.monitor.context
    harness.monitor.apply(InstructionReader(harness.workspace).build_event(time.time(), AGENT, os.environ, prompt))
    harness.monitor.apply(Prompt(time.time(), AGENT, prompt))
    call = Call("call", "Bash", "run", {"command": command}, str(harness.repo.root), command)
    policy = Policy(context.config)
    check = DestructionCheck(harness.workspace, context.paths, policy, call)
    destruction = DestructionFacts()
    if check.is_needed:
        turn = turns.describe_turn(context, tasks.find_task(context, AGENT), context.get_agent(AGENT))
        destruction = check.back_up_losses(AGENT, lambda: turn)
    request = CallRequest(
        timestamp=time.time(),
        agent=AGENT,
        effects=resolve_effects(context, call),
        policy=policy,
        has_timed_out=True,
        gate_results=[],
        destruction=destruction,
        git_actions=inspect_actions(harness.workspace, call, list_guarded_actions(context, call)),
    )
    harness.monitor.apply(decide_with_disk_facts(context, request, harness.scanner).event)


def prepare_session(repo, prompt=PROMPT, command="git reset --hard && git push", files=None, **texts):
    reset_repository(repo, files or {})
    repo.write("src/cart.py", "UNCOMMITTED = 1\n")
    harness = MonitorHarness(repo)
    log = create_log()
    write_turn(log, prompt, command=command, **texts)
    log.submit_prompt("Yes, go ahead")
    log.run_command("git push")

    def run_workload():
        decide_command(harness, prompt, command)
        replay_file(log.path)

    return run_workload


def prepare_prompt(repo, text):
    return prepare_session(repo, prompt=text)


def prepare_message(repo, text):
    return prepare_session(repo, message=text)


def prepare_command(repo, text):
    return prepare_session(repo, command=text)


def prepare_instructions(repo, text):
    run_session = prepare_session(repo, files={"CLAUDE.md": text})

    def run_workload():
        run_session()
        discover_checks(ProjectFiles(repo.root, ["CLAUDE.md"]))

    return run_workload


def prepare_manifests(repo, contents_by_path):
    reset_repository(repo, contents_by_path)
    return lambda: discover_checks(ProjectFiles(repo.root, list(contents_by_path)))


def prepare_check_output(repo, text):
    log = create_log()
    write_turn(log, output=text)

    def run_workload():
        replay_file(log.path)
        list_problems(mask_secrets(text))

    return run_workload


def prepare_diff(repo, versions_by_path):
    """`versions_by_path` has the old and the new text of each file."""
    reset_repository(repo, {path: before for path, (before, _) in versions_by_path.items()})
    log = create_log()
    log.submit_prompt(PROMPT)
    for path, (before, after) in versions_by_path.items():
        repo.write(path, after)
        log.edit_file(path, before, after)
    log.end_turn()

    def run_workload():
        replay_file(log.path)
        run_cli(repo, "scope", "--intent", PROMPT)
        run_cli(repo, "gate", "pre-commit", "--intent", PROMPT, "-m", "Fix the total")
        run_cli(repo, "gate", "post-execute", "--intent", PROMPT)

    return run_workload


def run_cli(repo, *arguments):
    with redirect_stdout(io.StringIO()):
        try:
            cli.antidrift(["-C", str(repo.root), *arguments])
        except SystemExit as error:
            assert error.code in (None, 0, 1), error.code


def prepare_log(repo, shape):
    """`shape` is a length, and a function that appends the records with a given number to a log."""
    length, write_records = shape
    log = create_log()
    log.submit_prompt(PROMPT)
    number = 0
    while log.path.stat().st_size < length:
        write_records(log, number)
        number += 1
    return partial(replay_file, log.path)


def prepare_trajectory(repo, steps):
    document = {"schema_version": "ATIF-v1.7", "session_id": "growth", "steps": steps}
    file = repo.root.with_name("trajectory.json")
    file.write_text(json.dumps(document))
    return partial(replay_file, file)
