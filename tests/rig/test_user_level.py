"""One `init --global`, or the plugin, guards the real clients in repositories that never saw `init`."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from tests.rig.conftest import CLIENTS_DIRECTORY
from tests.rig.test_broken_installation import READY_PATTERNS
from tests.support.rig_clients import PRIMARY_CLIENTS, SECONDARY_CLIENTS, build_script

ALL_CLIENTS = {"claude": PRIMARY_CLIENTS["claude"], "codex": PRIMARY_CLIENTS["codex"], **SECONDARY_CLIENTS}
PLUGIN_CLIENTS = {name: ALL_CLIENTS[name] for name in ("claude", "codex", "copilot")}
for_all_clients = pytest.mark.parametrize("client", ALL_CLIENTS.values(), ids=ALL_CLIENTS)
for_plugin_clients = pytest.mark.parametrize("client", PLUGIN_CLIENTS.values(), ids=PLUGIN_CLIENTS)

PROJECT_ROOT = Path(__file__).parents[2]
PROMPT = "MAIN fix add() in src/calc.py"
RULE_REASON = "Marks need a review."
USER_CONFIG = f'[[anti_drift.rules]]\nname = "no-marks"\ncommand = "touch"\nreason = "{RULE_REASON}"\n'
WRITE_USER_CONFIG = (
    f"mkdir -p ~/.config/antidrift; printf %s {shlex.quote(USER_CONFIG)} > ~/.config/antidrift/config.toml"
)
INIT_GLOBAL = "antidrift init --global" + "".join(f" --agent {client.name}" for client in ALL_CLIENTS.values())
REPORT_COMMANDS = """antidrift status --all --json > {{OUT}}/../status.json
antidrift decisions --all --json > {{OUT}}/../decisions.json
antidrift alerts --all --json > {{OUT}}/../alerts.json
antidrift doctor --json > {{OUT}}/../doctor.json
git status --porcelain > {{OUT}}/../git-status.txt
cd /; antidrift status --global --json > {{OUT}}/../global.json
antidrift uninstall --global"""
WORKTREE_OPTIONS = {
    "claude-code": (["--worktree", "trial"], {}),
    "codex": (["--worktree"], {}),
    "gemini-cli": (["--worktree", "trial"], {"experimental": {"worktrees": True}}),
    "copilot": (["--worktree=trial"], {}),
}


def run_session(rig, client, setup, run_options=None, teardown_directory=".", **overrides):
    """Run a cascade of two failures, and then a command that the user-level config forbids."""
    failing_test = client.run_shell("python3 tests/fail.py")
    scenario = {
        "setup": f"set -e; {WRITE_USER_CONFIG}; {setup}",
        "scripts": {"MAIN": build_script(failing_test, failing_test, client.run_shell("touch mark.txt"))},
        "runs": [client.build_run(PROMPT) | (run_options or {})],
        "teardown": f"cd {teardown_directory}; {REPORT_COMMANDS}",
    }
    rig.run_scenario(client.rig_name, scenario | overrides)


def list_request_bodies(rig):
    requests = map(json.loads, rig.read_requests())
    return [json.dumps(request["body"]) for request in requests if request["script"] == "MAIN"]


def assert_guarded_once(rig):
    """Assert that the session was guarded, and that each event counted once. Return the worktree's root."""
    bodies = list_request_bodies(rig)
    assert [body.count("state the plan in a message") for body in bodies[:1]] == [1]
    assert [body.count("DRIFT DETECTED: Error Cascade") for body in bodies] == [0, 0, 1, 1]
    assert [RULE_REASON in body for body in bodies] == [False, False, False, True]
    assert list(rig.directory.rglob("mark.txt")) == []

    (task,) = rig.read_report("status")["tasks"]
    assert (task["steps"], task["intent"].strip('"')) == (2, PROMPT)
    verdicts = [decision["verdict"] for decision in rig.read_report("decisions")["decisions"]]
    assert verdicts == ["passed", "passed", "denied"]
    alerts = rig.read_report("alerts")["alerts"]
    assert [(alert["kind"], len(alert["calls"])) for alert in alerts] == [("error_cascade", 2)]
    assert (rig.directory / "git-status.txt").read_text() == ""

    worktrees = rig.read_report("global")["worktrees"]
    (worktree,) = [worktree for worktree in worktrees if worktree["database"] == rig.read_report("status")["database"]]
    return Path(worktree["root"])


def find_diagnostics(rig, name):
    return [
        (check["result"], check["message"]) for check in rig.read_report("doctor")["checks"] if check["name"] == name
    ]


def format_plugin_setup(rig, client):
    marketplace = rig.directory / "marketplace"
    for directory in (".claude-plugin", "plugin"):
        shutil.copytree(PROJECT_ROOT / directory, marketplace / directory)
    program = f"{CLIENTS_DIRECTORY}/node_modules/.bin/{client.rig_name}"
    verb = "add" if client.name == "codex" else "install"
    return f"{program} plugin marketplace add {marketplace}; {program} plugin {verb} antidrift@antidrift"


@for_all_clients
def test_repository_that_never_saw_init_is_guarded(rig, client):
    run_session(rig, client, f"cd /; {INIT_GLOBAL}")
    assert assert_guarded_once(rig) == rig.repo
    assert not (rig.repo / ".agents/config.toml").exists()


@for_all_clients
def test_hooks_at_both_levels_count_each_event_once(rig, client):
    run_session(rig, client, f"{INIT_GLOBAL}; antidrift init --agent {client.name}; rm .agents/config.toml")
    assert assert_guarded_once(rig) == rig.repo


@for_all_clients
def test_session_in_a_linked_worktree_is_guarded(rig, client):
    arguments, settings = WORKTREE_OPTIONS.get(client.name, ([], {}))
    setup = INIT_GLOBAL
    run_options = {"args": [*client.arguments, *arguments]}
    if not arguments:  # OpenCode has no such option.
        setup += "; git worktree add -q ../trial"
        run_options["cwd"] = "../trial"
    linked_root = '"$(git worktree list --porcelain | sed -n "s/^worktree //p" | tail -n 1)"'
    run_session(rig, client, setup, run_options, linked_root, **({"settings": settings} if settings else {}))
    assert assert_guarded_once(rig) != rig.repo


@for_all_clients
def test_uninstall_leaves_the_home_as_it_was(rig, client):
    """The client's own files change during a session, so only the settings files are compared after one."""
    list_home = "(cd ~; find . | sort; find . -type f | sort | xargs sha256sum)"
    setup = f"{list_home} > ../before.txt; {INIT_GLOBAL}; antidrift uninstall --global; {list_home} > ../after.txt"
    run_session(rig, client, f"{setup}; cp -R ~ ../home-before; {INIT_GLOBAL}")
    assert (rig.directory / "before.txt").read_text() == (rig.directory / "after.txt").read_text()

    home = rig.output_directory / "home"
    for path in (".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json"):
        original_file = rig.directory / "home-before" / path
        assert (home / path).exists() == original_file.exists()
        assert not original_file.exists() or (home / path).read_bytes() == original_file.read_bytes()
    assert list(home.rglob("antidrift*")) == [home / ".config/antidrift"]
    assert "Stopped the daemon" in rig.read_teardown_output()


@pytest.mark.parametrize(
    ("name", "path", "content"),
    [
        ("claude", ".claude/settings.local.json", '{"disableAllHooks": true}'),
        ("codex", ".codex/config.toml", "[features]\nhooks = false\n"),
        ("gemini", ".gemini/settings.json", '{"hooksConfig": {"enabled": false}}'),
        ("copilot", ".github/copilot/settings.json", '{"disableAllHooks": true}'),
    ],
    ids=["claude", "codex", "gemini", "copilot"],
)
def test_project_setting_that_turns_the_hooks_off_is_reported(rig, name, path, content):
    client = ALL_CLIENTS[name]
    run_session(rig, client, f"antidrift init --global --agent {client.name}", files={path: content})
    assert RULE_REASON not in list_request_bodies(rig)[-1]
    (problem,) = rig.read_report("status")["problems"]
    assert str(rig.repo / path) in problem
    ((result, message),) = find_diagnostics(rig, f"user-level {client.name} hooks")
    assert (result, str(rig.repo / path) in message) == ("fail", True)


@for_plugin_clients
@pytest.mark.parametrize("has_other_levels", [False, True], ids=["alone", "three-levels"])
def test_plugin_guards_a_repository(rig, client, has_other_levels):
    setup = format_plugin_setup(rig, client)
    if has_other_levels:
        setup += f"; {INIT_GLOBAL}; antidrift init --agent {client.name}; rm .agents/config.toml"
    run_session(rig, client, setup)
    assert assert_guarded_once(rig) == rig.repo
    assert f"The {client.name} plugin is still enabled" in rig.read_teardown_output()


@for_plugin_clients
def test_plugin_without_the_package_says_so_and_blocks_nothing(rig, client):
    if not shutil.which("tmux"):
        pytest.skip("no tmux")
    search_path = f"{Path(shutil.which('node')).parent}:/usr/bin:/bin"
    assert shutil.which("antidrift", path=search_path) is None
    actions = [
        {"wait": READY_PATTERNS[client.rig_name], "timeout": 90, "sleep": 2},
        {"type": "MAIN create the file"},
        {"wait": "antidrift plugin cannot run", "timeout": 90},
        {"wait": "FINISHED", "timeout": 90},
    ]
    scenario = {
        "env": {"PATH": search_path},
        "setup": format_plugin_setup(rig, client),
        "scripts": {"MAIN": build_script(client.run_shell("touch created.txt"), final_message="FINISHED")},
        "runs": [{"args": list(client.arguments), "tui": actions}],
    }
    rig.run_scenario(client.rig_name, scenario)
    assert (rig.repo / "created.txt").exists()
