import pytest

from antidrift.shell import evaluate_command_result, is_same_failure

FAILING_OUTPUT = "FAILED test_cart.py::test_adds - assert 1 == 2\n1 failed, 2 passed in 0.10s\n"
PASSING_OUTPUT = "3 passed in 0.10s\n"
CRASH_OUTPUT = "Traceback (most recent call last):\n  File \"a.py\", line 3, in <module>\nKeyError: 'price'\n"


@pytest.mark.parametrize(
    ("line", "exit_code", "output"),
    [
        ("pytest | tail", 0, "1 failed"),
        ("pytest && grep x y", 1, FAILING_OUTPUT),
        ("pytest && grep x y", 1, "a plugin gave up"),
        ("pytest -k nothing | tail", 0, "3 deselected in 0.01s"),
        ("pytest -q | head -1", 0, "..F.    [100%]"),
        ("pytest > log 2>&1; tail log", 0, FAILING_OUTPUT),
        ("pytest | tail", 0, "/usr/bin/python3: No module named pytest"),
        ("pytest", 130, FAILING_OUTPUT),
        ("timeout 60 pytest", 124, ""),
        ("npm test | tail", 0, "sh: 1: jest: not found"),
        ("npm run check | tail", 0, "All checks passed!\n ELIFECYCLE  Command failed with exit code 1."),
        ("python tests/smoke.py | tail", 0, "FAIL: the total is wrong"),
        ('npm run lint > /dev/null; echo "exit: $?"', 0, "exit: 2\n"),
        ('make 2>&1 | tail -1; echo "rc=${PIPESTATUS[0]}"', 0, "leaving\nrc=2\n"),
        ("make -s && echo fine || echo broken", 0, "broken\n"),
        ("python a.py", 1, ""),
        ("python a.py", 143, "Command timed out after 2m 0s"),
        ("find / -name x", 143, "Command timed out after 2m 0s"),
        ("python a.py 2>&1 | tail", 0, CRASH_OUTPUT),
        ("python a.py > log 2>&1; cat log", 0, CRASH_OUTPUT),
        ("python a.py && grep x y", 1, CRASH_OUTPUT),
        ("git push 2>&1 | tail; git status -s", 0, " ! [rejected]  main -> main (fetch first)"),
        ("git rebase main | tail", 0, "CONFLICT (content): Merge conflict in a.py"),
        ("go run . | head", 0, "go: cannot find main module"),
        ("cp a b; ls", 0, "cp: cannot stat 'a': No such file or directory"),
        ("cd web && ls", 1, "bash: line 1: cd: web: No such file or directory"),
        ("timeout 5 ./serve | head", 0, "zsh: command not found: timeout"),
        ("grep -r x --include=*.py . | head", 0, "zsh:1: no matches found: --include=*.py"),
        ("grep -P x a | head", 0, "grep: invalid option -- P"),
        ("rg '(' a", 2, "rg: regex parse error:"),
        ("git log topic", 128, "fatal: ambiguous argument 'topic': unknown revision"),
        ("git status", 128, "fatal: not a git repository"),
        ("gh pr view 1", 1, "error connecting to example.invalid"),
        ("jq .a.b a.json", 5, 'jq: error (at a.json:1): Cannot index array with "a"'),
        ("echo 'open", 2, "bash: -c: line 1: unexpected EOF while looking for matching `''"),
    ],
)
def test_failure_has_a_headline_and_a_signature(line, exit_code, output):
    result = evaluate_command_result(line, exit_code, output)
    assert result.failed
    assert result.headline
    assert result.signature


@pytest.mark.parametrize(
    ("line", "exit_code", "output"),
    [
        ("grep x y", 1, ""),
        ("cd web && rg x | grep y", 1, ""),
        ("diff a b", 1, "< a\n> b"),
        ("git diff --exit-code", 1, "+a"),
        ("test -f a && echo there", 1, ""),
        ("which ruff", 1, ""),
        ("ruff --version", 127, "bash: ruff: command not found"),
        ("cat a", 1, "cat: a: No such file or directory"),
        ("ls *.md", 1, "zsh:1: no matches found: *.md"),
        ("git show HEAD:a", 128, "fatal: path 'a' does not exist in 'HEAD'"),
        ("gh pr view", 1, 'no pull requests found for branch "topic"'),
        ("gh pr checks 1", 1, "lint\tfail\t3s"),
        ("pkill serve", 1, ""),
        ("npm outdated", 1, "left-pad 1.0.0 1.3.0"),
        ("pytest && grep x y", 1, PASSING_OUTPUT),
        ("pytest > log && grep x log", 1, ""),
        ("python a.py && grep x y", 1, "written"),
        ("python a.py | grep x", 1, ""),
        ("pytest | tail", 0, "ERROR: logged by a test\n" + PASSING_OUTPUT),
        ("pytest", 0, "FAILED shown.py::by_a_test_of_a_plugin\n" + PASSING_OUTPUT),
        ("python a.py; cat old.log", 0, CRASH_OUTPUT),
        ("cat notes", 0, "bash: jest: command not found"),
        ("go mod tidy | tail", 0, "go: downloading example.invalid/errors v1.0.0"),
        ('./tool bad-input; echo "exit: $?"', 0, "exit: 2\n"),
        ('make | grep warning; echo "exit: $?"', 0, "exit: 1\n"),
        ("make -s && echo fine || echo broken", 0, "fine\n"),
        ("yes | head -1", 141, "y"),
        ("npm run dev", 130, "^C"),
        ("npm run dev", 143, ""),
        ("timeout 5 npm run dev", 124, "listening"),
        ("sleep 600; cat log", 143, "Command timed out after 2m 0s"),
    ],
)
def test_negative_query_result_or_success_is_not_a_failure(line, exit_code, output):
    result = evaluate_command_result(line, exit_code, output)
    assert (result.failed, result.signature, result.headline) == (False, "", "")


def test_is_error_and_output_apply_without_an_exit_code():
    assert evaluate_command_result("python a.py", None, "", is_error=True).failed
    assert evaluate_command_result("pytest", None, FAILING_OUTPUT).failed
    assert not evaluate_command_result("grep x y", None, "", is_error=True).failed
    assert not evaluate_command_result("python a.py", None, "done").failed


def test_failing_check_sets_the_key_and_its_prerequisites_pass():
    result = evaluate_command_result("ruff check && pytest && git push", 1, FAILING_OUTPUT)
    assert (result.key, result.passed_keys, result.passed_indexes) == ("pytest", ("ruff",), (0,))


def test_shared_output_format_is_not_attributed_to_the_passing_check():
    result = evaluate_command_result(
        "go test | tail; go vet | tail", 0, "ok  \tshop\t0.1s\ncart.go:3:1: unreachable code\n"
    )
    assert result.key == "go vet"


def test_check_with_a_discarded_exit_code_passes_only_on_output_evidence():
    assert evaluate_command_result("pytest | head -1", 0, "collecting").passed_keys == ()
    assert evaluate_command_result('pytest > log; echo "exit: $?"', 0, "exit: 0\n").passed_keys == ("pytest",)
    assert evaluate_command_result("tsc && echo clean; ls", 0, "clean\na.ts\n").passed_keys == ("tsc",)


def test_check_key_ignores_launchers_and_arguments():
    lines = ["pytest", "cd api && uv run pytest -x test_a.py 2>&1 | tail", "A=1 python3 -m pytest -q"]
    assert {evaluate_command_result(line, 1, FAILING_OUTPUT).key for line in lines} == {"pytest"}


def test_command_key_depends_on_arguments_and_stdin():
    lines = ["pip install a", "pip install b", "python - <<E\na\nE", "python - <<E\nb\nE"]
    assert len({evaluate_command_result(line, 1, "").key for line in lines}) == 4
    assert (
        evaluate_command_result("pip install -v a | tail", 0, "ERROR: no").key
        == evaluate_command_result("pip install a", 1, "").key
    )


def test_same_echo_error_in_different_lines_gives_different_keys():
    error = "zsh:1: == not found"
    assert (
        evaluate_command_result("cat a; echo ===", 1, error).key
        != evaluate_command_result("cat b; echo ===", 1, error).key
    )


@pytest.mark.parametrize(
    ("line", "targets"),
    [
        ("pytest -q -n 2 --tb short .", ()),
        ("pytest tests/a.py -k 'not slow' --lf", ("tests/a.py", "-k not slow", "--lf")),
        ("go test ./... -run TestA -count 1", ("-run TestA",)),
        ("npm test -- -t adds", ("-t adds",)),
        ("ruff check a.py", ()),
    ],
)
def test_targets_list_the_test_selectors(line, targets):
    assert evaluate_command_result(line, 0, "").targets == targets


def compute_go_signature(*lines):
    return evaluate_command_result("go test", 1, "\n".join(["--- FAIL: TestAdds (0.01s)", *lines, "FAIL"])).signature


def test_new_failure_reason_changes_the_signature():
    assert not is_same_failure(
        compute_go_signature("    a_test.go:5: no total"), compute_go_signature("    a_test.go:9: wrong tax")
    )


def test_added_logging_or_a_truncated_reason_is_the_same_failure():
    signature = compute_go_signature("    a_test.go:5: no total")
    assert is_same_failure(signature, compute_go_signature("    a_test.go:5: debug", "    a_test.go:6: no total"))
    assert is_same_failure(signature, compute_go_signature())
    assert is_same_failure(compute_go_signature(), signature)


def test_task_runner_boilerplate_does_not_determine_the_signature():
    suffix = '\nerror: script "lint" exited with code 1\n'
    first, second = (
        evaluate_command_result("bun run lint", 1, problem + suffix)
        for problem in ("a.css is too long", "b.css is empty")
    )
    assert first.headline == "a.css is too long"
    assert not is_same_failure(first.signature, second.signature)


def test_crash_signature_ignores_temporary_directories_and_pids():
    first, second = (
        evaluate_command_result(
            "python a.py", 1, f"{CRASH_OUTPUT}OSError: /tmp/{directory}/db is locked by pid {pid}\n"
        )
        for directory, pid in [("run-a", 41), ("run-b", 977)]
    )
    assert first.headline == "KeyError: 'price'"
    assert first.signature == second.signature


def test_summary_is_read_from_the_tail_of_long_output():
    assert evaluate_command_result("pytest | cat", 0, "noise\n" * 200_000 + FAILING_OUTPUT).problem_count == 1


@pytest.mark.parametrize(
    "line",
    [
        "deploy --token s3cr3tvalue",
        "deploy --password 'one s3cr3t value'",
        "deploy " + "a" * 15 + " https://dev:s3cr3t" + "x" * 40 + "@example.invalid",
        "cat a; echo " + "a" * 15 + " https://dev:s3cr3t" + "x" * 40 + "@example.invalid ===",
    ],
)
def test_keys_are_masked_before_truncation(line):
    passing = evaluate_command_result(line, 0, "")
    failing = evaluate_command_result(line, 1, "zsh:1: == not found")
    assert "s3cr3t" not in repr([passing.key, passing.passed_keys, failing.key])
