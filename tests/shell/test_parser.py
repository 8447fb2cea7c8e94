import pytest

from antidrift.shell import parse_script


def list_commands(line):
    return [" ".join(command.argv) for command in parse_script(line).commands]


@pytest.mark.parametrize(
    "line",
    [
        "git push",
        "/usr/bin/git push",
        "git -C sub -c color.ui=never --no-pager --git-dir=.git push",
        "'git' \"pu\"sh",
        "g\\it $'p\\x75sh'",
        "gi\\\nt \\\n  push",
        "ls\n\\git push",
        "git > log push",
        "2>/dev/null git push",
        "A=1 B='x y' git push",
        "env -u A B=1 git push",
        "env -S 'git push'",
        "sudo -u dev -E nice -n 5 timeout -k 1 30s nohup command git push",
        "time git push",
        "time (git push)",
        "time { git push; }",
        "exec git push",
        "bash -c 'git push'",
        '/bin/zsh -lc "cd sub && git push"',
        "bash -euo pipefail -c 'git push'",
        "sh -c \"bash -c 'git push'\"",
        "uv run bash -c 'git push'",
        "eval 'git push'",
        "eval git push",
        "echo origin | xargs -n 1 git push",
        "find . -name x -exec git push \\;",
        "find . -exec sh -c 'git push' \\;",
        "watch -n 5 git push",
        "flock -w 5 lock git push",
        "trap 'git push' EXIT",
        "su dev -c 'git push'",
        "git submodule foreach --recursive git push",
        "git rebase -x 'git push' main",
        "parallel ::: ls 'git push'",
        "(cd sub; git push) &",
        "{ git push; } > log",
        "! git push",
        "echo $(git push)",
        'echo "a $(git push) b"',
        "echo `date` `git push`",
        'echo "`date` `git push`"',
        "echo ${X:-$(git push)}",
        "X=$(git push)",
        "export X=$(git push)",
        "X=(a $(git push))",
        "diff <(git push) b",
        '[ -n "$(git push)" ]',
        "for remote in a b; do git push; done",
        "for word in $(git push); do :; done",
        "for ((i = 0; i < 3; i++)); do git push; done",
        "until git push; do sleep 1; done",
        "if a; then b; elif c; then git push; else d; fi",
        "case $1 in a|b) ls;; *) git push;; esac",
        "release() { git push; }; release",
        "a | b | c\ngit push > log",
        "a 2>&1 | b &&\n  git push",
        "bash <<'END'\ngit push\nEND",
        "sh -s <<< 'git push'",
        "cat <<END | sh\ngit push\nEND",
        "echo 'git push' | bash",
        "cat <<END\nit's $(git push)\nEND",
        "cat <<END\n`git push`\nEND",
        "cat <<END; git push\ntext\nEND",
        "cat <<END 2>&1 | tee log && git push\ntext\nEND",
        "cat <<A <<B\na\nA\nb\nB\ngit push",
        "cat <<-END\n\ttext\n\tEND\ngit push",
        "echo $((1 << 2))\ngit push",
        "echo '<<END'\ngit push",
        "ls # it's <<END\ngit push",
        "git commit -m \"$(cat <<'END'\nIt's (not \" closed\nEND\n)\" && git push",
        "ls\r\ngit push\r\n",
    ],
)
def test_command_is_detected_in_every_construct(line):
    assert "git push" in list_commands(line)
    assert parse_script(line).is_complete


@pytest.mark.parametrize(
    "line",
    [
        "git commit -m 'then git push'",
        'git commit -m "first; git push"',
        "git commit -m \"$(cat <<'END'\nFix it\n\ngit push\n`git push`\nEND\n)\"",
        "cat > notes <<END\ngit push\nEND",
        "cat <<'END'\n$(git push)\nEND",
        "cat <<END\n\\$(git push)\nEND",
        "cat <<END\n END\nENDS\ngit push\nEND",
        "python3 - <<END\ngit push\nEND",
        "bash script.sh <<END\ngit push\nEND",
        "echo '$(git push)' '`git push`'",
        'echo "\\$(git push) \\`git push\\`"',
        "echo git push",
        "ls # git push",
        "command -v git push",
        "bash -n -c 'git push'",
        "case $1 in git) ls;; esac",
        "for git in git push; do ls; done",
    ],
)
def test_quoted_or_unexecuted_text_is_not_a_command(line):
    assert not any(command.startswith("git push") or command == "git" for command in list_commands(line))
    assert parse_script(line).is_complete


@pytest.mark.parametrize(
    ("line", "argv"),
    [
        ('rm "$X" ${Y}/a \'b c\' ""', ("rm", "$X", "${Y}/a", "b c", "")),
        ('echo "a $X b" "\\"q\\""', ("echo", "a $X b", '"q"')),
        ("ls ~/a *.py {a,b}.c", ("ls", "~/a", "*.py", "{a,b}.c")),
        ("echo `date`", ("echo", "`date`")),
        ("git commit -m \"$(cat <<'E'\nFix\nE\n)\"", ("git", "commit", "-m", "$(cat <<'E'\nFix\nE\n)")),
        ("echo é > ü naïve", ("echo", "é", "naïve")),
        ("echo === a == b", ("echo", "===", "a", "==", "b")),
        ("[ ! -f a ]", ("[", "!", "-f", "a", "]")),
        ("export A=1 B", ("export", "A=1", "B")),
        ("sudo", ("sudo",)),
    ],
)
def test_words_are_unquoted_and_expansions_keep_their_text(line, argv):
    assert parse_script(line).commands[-1].argv == argv


@pytest.mark.parametrize(
    "launcher",
    [
        "",
        "uv run",
        "uv run --with x --frozen python -m",
        "uv tool run",
        "uvx --from x",
        "python3.12 -X dev -m",
        ".venv/bin/python -m",
        "poetry run",
        "bundle exec",
        "npx -y",
        "pnpm --filter web exec",
        "npm exec --",
        "mise exec python@3 --",
        "coverage run -m",
    ],
)
def test_launchers_are_removed_only_from_unwrapped_argv(launcher):
    [command] = parse_script(f"{launcher} pytest -q").commands
    assert command.unwrapped_argv == ("pytest", "-q")
    assert len(command.argv) == len(launcher.split()) + 2


def test_m_option_after_a_python_script_is_not_a_launcher():
    assert parse_script("python tool.py -m pytest").commands[0].unwrapped_argv == ("python", "tool.py", "-m", "pytest")


@pytest.mark.parametrize(
    "line", ["$CMD push", '"$(which git)" push', 'bash -c "$X"', 'eval "$X"', "curl x | sh", "g?t"]
)
def test_an_unknown_program_is_dynamic(line):
    assert parse_script(line).commands[-1].is_dynamic


@pytest.mark.parametrize("line", ["$HOME/bin/git push", "git $X", "bash script.sh", "'$X'"])
def test_a_known_program_is_not_dynamic(line):
    assert not parse_script(line).commands[-1].is_dynamic


@pytest.mark.parametrize(
    ("line", "expected_programs"),
    [
        ("a && b && z", {"a", "b"}),
        ("a; z", set()),
        ("a || z", set()),
        ("a || b && z", set()),
        ("a && b || z", set()),
        ("a | b && z", {"b"}),
        ("a && b 2>&1 | c && z", {"a", "c"}),
        ("a && b | z", {"a"}),
        ("(a; b) && z", {"b"}),
        ("a && (b; z)", {"a"}),
        ("! a && z", set()),
        ("a & z", set()),
        ("echo $(a) && z", {"echo"}),
        ("bash -c 'a && b' && z", {"a", "b"}),
        ("if a; then z; fi", {"a"}),
        ("if a; then b; else z; fi", set()),
        ("if a; then b; fi; z", set()),
        ("if a; then b; fi && z", set()),
        ("until a; do z; done", set()),
        ("a || exit 1; z", {"a"}),
        ("set -e; a; z", {"set", "a"}),
        ("set -e; a && b; z", {"set"}),
        ("set -o pipefail; a | b && z", {"a", "b"}),
    ],
)
def test_prerequisite_indexes_follow_control_flow(line, expected_programs):
    commands = parse_script(line).commands
    assert {commands[index].argv[0] for index in commands[-1].prerequisite_indexes} == expected_programs


@pytest.mark.parametrize(
    "line",
    [
        "echo 'open",
        "if a; then",
        "a &&",
        ': "$(case a in a) bash <<E\nb\nE\n;; esac)"',
        "bash -c 'echo \"open'",
        "$(" * 5000 + "a" + ")" * 5000,
        "eval " * 100 + "a",
        "a;" * 600,
        "echo " + "a" * 200_000,
        "cat <<E\n" + "a" * 2_000_000,
    ],
    ids=lambda line: line[:20],
)
def test_syntax_error_or_exceeded_limit_makes_the_script_incomplete(line):
    assert not parse_script(line).is_complete


def test_commands_before_a_syntax_error_are_retained():
    assert "git push" in list_commands("git push\nif a; then")


@pytest.mark.parametrize("quote", ["'", '"'])
def test_a_long_string_is_one_word_and_may_be_code(quote):
    text = "x" * 3000 + "; git push"
    assert [command.argv for command in parse_script(f"echo $X {quote}{text}{quote}").commands] == [
        ("echo", "$X", text)
    ]
    assert "git push" in list_commands(f"bash -c {quote}echo {text}{quote}")
    assert "git push" in list_commands(f'echo "{text} $(git push)"')


def test_a_long_heredoc_is_within_the_limits():
    script = parse_script("cat > a <<END\n" + "some $text (here\n" * 50_000 + "END\ngit push")
    assert script.is_complete
    assert [command.argv for command in script.commands] == [("cat",), ("git", "push")]
