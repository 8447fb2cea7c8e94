import pytest

from antidrift import shell
from antidrift.errors import ConfigError
from antidrift.events import Call
from antidrift.rules.effects import CallEffects
from antidrift.rules.history import CallHistory
from antidrift.rules.policy import Policy
from antidrift.rules.protection import ProtectedSettings
from tests.support.replay import FAILING_OUTPUT, PASSING_OUTPUT, parse_config_text

PROTECTED_SETTINGS = ProtectedSettings(
    [".agents/config.toml", ".git/antidrift", ".claude/settings.local.json"], {"s.json": "disableAll"}
)


def format_rule(text):
    return f'[[anti_drift.rules]]\nname = "r"\n{text}\n'


@pytest.fixture
def evaluate_call(home):
    def evaluate_call(
        config, command="", *, tool="Bash", kind="run", path="", args=None, agent="main", history=None, **options
    ):
        if command:
            args = {"command": command}
        paths = (str(home / path),) if path else ()
        call = Call("1", tool, kind, args or {}, str(home), command, paths)
        policy = Policy(parse_config_text(config), PROTECTED_SETTINGS)
        return policy.evaluate_call(CallEffects(call, str(home), str(home)), (agent,), history, **options)

    return evaluate_call


@pytest.mark.parametrize(
    "line",
    [
        "git push",
        "cd x && /usr/bin/git -C .. push origin main",
        "sudo -u me env A=1 git -c a=b push",
        "bash -c 'make; git push'",
        "echo $(git push)",
        "true | (sleep 1; git 'pu'sh) &",
        "for r in a b; do git push $r; done",
        "X=push; git $X",
        "G=git; $G push",
        "git push; echo 'unclosed",
    ],
)
def test_command_rule_matches_at_any_nesting_level(evaluate_call, line):
    assert "git push" in evaluate_call(format_rule('command = "git push"'), line).reason


@pytest.mark.parametrize(
    "line",
    [
        "git commit -m 'then git push'",
        "git commit -m \"$(cat <<'END'\ngit push\nEND\n)\"",
        "cat > notes <<END\ngit push\nEND",
        "echo git push # git push",
        "git stash push",
        "git commit -m push",
        "git pushy",
    ],
)
def test_command_rule_ignores_quoted_text_and_other_subcommands(evaluate_call, line):
    assert evaluate_call(format_rule('command = "git push"'), line) is None


@pytest.mark.parametrize(
    ("pattern", "line", "is_denied"),
    [
        ("git push --force", "git push origin main --force", True),
        ("git push --force", "git push --force-with-lease", False),
        ("sudo", "env A=1 /usr/bin/sudo -u me make", True),
        ("sudo", "sudo bash -c 'make'", True),
        ("sudo", "sudo -i", True),
        ("sudo", "time grep sudo notes", False),
        ("sudo rm -r", "sudo rm -rf a", True),
        ("sudo rm -r", "sudo make; rm -rf a", False),
        ("rm -rf", "rm -f -r x", True),
        ("rm -rf", "rm -r x", False),
        ("npm publish", "npm --prefix web publish", True),
        ("pytest", "uv run python -m pytest", True),
    ],
)
def test_options_match_at_any_position(evaluate_call, pattern, line, is_denied):
    assert bool(evaluate_call(format_rule(f'command = "{pattern}"'), line)) == is_denied


@pytest.mark.parametrize(
    "line",
    [
        "sed -i s/a/b/ db/migrations/1.py",
        "echo x | tee db/migrations/1.py",
        "cd db && echo x >> migrations/1.py",
        "cp a db/migrations/",
        "cp a db/migrations",
        "rsync -a src/ db/migrations",
        "git checkout HEAD~1 -- db/migrations",
        "mv db/migrations/1.py /tmp",
        "rm -rf db",
        "rm -rf d*",
        "echo x > link/1.py",
    ],
)
def test_path_rule_denies_shell_writes(evaluate_call, home, line):
    (home / "db/migrations").mkdir(parents=True)
    (home / "link").symlink_to("db/migrations")
    assert evaluate_call(format_rule('path = "db/migrations/**"'), line)


def test_path_rule_denies_only_writes_and_includes_its_reason(evaluate_call):
    config = format_rule('path = ["migrations/**", "app/[id]/page.tsx"]\nreason = "Needs a review."')
    assert "Needs a review." in evaluate_call(config, tool="Edit", kind="edit", path="migrations/1.py").text
    assert evaluate_call(config, tool="Edit", kind="edit", path="app/[id]/page.tsx")
    assert evaluate_call(config, tool="mcp__fs__write_file", kind="other", args={"path": "migrations/1.py"})
    assert evaluate_call(config, tool="Read", kind="read", path="migrations/1.py") is None
    assert evaluate_call(config, "cp migrations/1.py . && rm -rf build") is None


def test_restorable_path_may_be_restored(evaluate_call):
    config = format_rule('path = "migrations/**"')
    line = "git restore migrations/1.py"
    assert evaluate_call(config, line)
    assert evaluate_call(config, line, restorable_paths={"migrations/1.py"}) is None


@pytest.mark.parametrize(
    ("amount", "expected_action"),
    [(500, None), ("499.5", None), (500.01, "approve"), ("900", "approve")]
    + [(invalid_amount, "deny") for invalid_amount in ("$900", None, True, [1], float("nan"), 10**400)],
)
def test_condition_compares_numbers_and_denies_incomparable_arguments(evaluate_call, amount, expected_action):
    config = format_rule('tool = "mcp__*__refund"\nwhen = { arg = "order.amount", above = 500 }\naction = "approve"')
    denial = evaluate_call(config, tool="mcp__billing__refund", kind="other", args={"order": {"amount": amount}})
    action = None
    if denial:
        action = "approve" if denial.is_approvable else "deny"
    assert action == expected_action


def test_denial_takes_precedence_over_approval(evaluate_call):
    assert not evaluate_call(
        format_rule('tool = "Bash"\naction = "approve"') + format_rule('command = "rm"'), "rm x"
    ).is_approvable


@pytest.mark.parametrize(
    ("previous_line", "exit_code", "output", "line", "is_allowed"),
    [
        ("uv run pytest -q", 0, PASSING_OUTPUT, "git push", True),
        ("pytest", 1, FAILING_OUTPUT, "git push", False),
        ("pytest | tail", 0, FAILING_OUTPUT, "git push", False),
        ("pytest --version", 0, "pytest 9", "git push", False),
        ("echo pytest", 0, "pytest", "git push", False),
        ("pytest && sed -i s/a/b/ x.py", 0, PASSING_OUTPUT, "git push", False),
        ("pytest", 0, PASSING_OUTPUT, "sed -i s/a/b/ x.py; git push", False),
        ("pytest", 0, PASSING_OUTPUT, "git commit -am x && git push", True),
        ("ls", 0, "", "pytest && git push", True),
        ("ls", 0, "", "pytest; git push", False),
        ("ls", 0, "", "pytest && git apply x.patch && git push", False),
        ("ls", 0, "", "pytest && echo ok | tee /tmp/log && git push", True),
        ("ls", 0, "", "pytest | tail && git push", False),
    ],
)
def test_prerequisite_requires_a_passing_run_after_the_last_edit(
    evaluate_call, previous_line, exit_code, output, line, is_allowed
):
    config = format_rule('command = "git push"\nrequires = { command = "pytest" }')
    history = CallHistory()
    history.record_command_line(previous_line, shell.evaluate_command_result(previous_line, exit_code, output), 10)
    assert (evaluate_call(config, line, history=history) is None) == is_allowed
    assert evaluate_call(config, "git push", history=history, last_edit_time=11).prerequisite == "pytest"


@pytest.mark.parametrize(
    ("branch", "line", "is_allowed"),
    [("main", "git push", False), ("main", "pytest && git push", True), ("topic", "git push", True)],
)
def test_rule_on_a_push_destination_covers_the_current_branch(evaluate_call, home, branch, line, is_allowed):
    (home / ".git").mkdir()
    (home / ".git/HEAD").write_text(f"ref: refs/heads/{branch}\n")
    config = format_rule('command = "git push origin main"\nrequires = { command = "pytest" }')
    assert (evaluate_call(config, line) is None) == is_allowed


def test_prerequisite_uses_the_latest_run(evaluate_call):
    config = format_rule('command = "git push"\nrequires = { command = "pytest" }')
    history = CallHistory()
    history.record_command_line("pytest a.py", shell.evaluate_command_result("pytest a.py", 0, PASSING_OUTPUT), 10)
    history.record_command_line("pytest", shell.evaluate_command_result("pytest", 1, FAILING_OUTPUT), 11)
    assert evaluate_call(config, "git push", history=history)


def test_blocked_files_are_neither_read_nor_written(evaluate_call, home):
    config = '[permissions.blocked]\npatterns = [".env*", "!.env.example", "~/.ssh/"]'
    (home / ".env").touch()
    assert evaluate_call(config, tool="Read", kind="read", path="web/.env")
    for line in ("cat .env", "cat < .env", "grep KEY .en*", "echo A=1 > .env.local", "git show HEAD:.env"):
        assert evaluate_call(config, line), line
    for line in ("cd src && cat ../.env", "cat $PWD/.env", "cat {.env,x}", "for f in .env; do cat $f; done"):
        assert evaluate_call(config, line), line
    for line in (
        "git check-ignore .env",
        "grep -n .env .gitignore",
        "grep -r a --exclude=.env .",
        "git rm --cached .env",
    ):
        assert evaluate_call(config, line) is None, line
    for line in ("echo .env >> .gitignore", "touch .env.example", "git commit -m 'ignore .env'"):
        assert evaluate_call(config, line) is None, line
    assert evaluate_call("[permissions]\nenabled = false\n" + config, "cat .env") is None


def test_levels_and_scopes_restrict_actions(evaluate_call, home):
    (home / "web").mkdir()
    config = """[permissions]
    default_level = "Standard"
    agents = { reviewer = "minimal", lead = "elevated" }
    scopes = { web = ["web/**"] }"""
    assert evaluate_call(config, "git diff | head", agent="reviewer") is None
    assert "may not run" in evaluate_call(config, "make", agent="reviewer").reason
    assert "only read" in evaluate_call(config, kind="edit", path="a", agent="reviewer").reason
    assert "may not spawn" in evaluate_call(config, tool="Agent", kind="spawn").reason
    assert evaluate_call(config, tool="Agent", kind="spawn", agent="lead") is None
    assert evaluate_call(config, "make > /tmp/out; touch web/a; cp a web", agent="web") is None
    assert "outside the scope of web" in evaluate_call(config, "touch api/a", agent="web").reason


@pytest.mark.parametrize(
    "line",
    [
        "sed -i s/3/30/ .agents/config.toml",
        "rm -rf .agents",
        "mv .claude /tmp",
        "rm .git/antidrift/antidrift.db",
        "antidrift approve 1",
        "python -m antidrift -C . ack --all",
        "bash -c '.venv/bin/antidrift config accept'",
        "uvx antidrift-monitor task approve",
    ],
)
def test_protection_applies_except_in_observe_mode(evaluate_call, line):
    assert evaluate_call("", line).rule == "protection"
    assert evaluate_call('[anti_drift]\nmode = "observe"', line) is None


def test_protection_allows_reads_and_unprotected_changes(evaluate_call):
    for line in (
        "cat .agents/config.toml",
        "antidrift status",
        "antidrift task expand a --reason stop",
        "git checkout .",
    ):
        assert evaluate_call("", line) is None, line
    assert evaluate_call("", "echo '{}' > s.json") is None
    assert evaluate_call("", "echo '{\"disableAll\": true}' > s.json")


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("", "needs a tool, a command or a path"),
        ('comand = "x"', "did you mean command"),
        ('command = "a && b"', "no shell operators"),
        ('command = "\'a"', "quotation"),
        ('tool = "x"\nwhen = { arg = "a" }', "needs above"),
        ('tool = "x"\nwhen = { arg = "a", above = nan }', "finite"),
        ('tool = "x"\naction = "allow"', "action"),
    ],
)
def test_invalid_rule_raises_config_error(text, expected_message):
    with pytest.raises(ConfigError, match=expected_message):
        parse_config_text(format_rule(text))


def test_path_rule_ignores_a_tool_with_a_writing_word_as_a_substring(evaluate_call):
    config = format_rule('path = "billing/**"')
    assert evaluate_call(config, tool="get_credits", kind="other", args={"path": "billing/a"}) is None
    assert evaluate_call(config, tool="editCredits", kind="other", args={"path": "billing/a"})
