import random
import subprocess

from antidrift.shell import compute_effects, evaluate_command_result, fast_tokenizer, parse_script, parser

FRAGMENTS = [
    *"""git push pytest rm mv cp sed -i -c -m -e -- - bash eval env sudo xargs find -exec {} + uv run npm make cd echo
    printf tee for in do done if then else fi case esac while ; ;; & && || | |& ( ) { } [[ ]] (( )) ! > >> < << <<- <<<
    2>&1 >& $X ${X} $? $( ` ' " $' \\ # = X=1 * ~ {a,b} END a/b .. é trap watch parallel ::: apply_patch set""".split(),  # noqa: SIM905
    *["\n", "\nEND\n", "\0", "\ue0000\ue001", "\ud800", "\r", "\t", "'" + "long " * 500 + "'", "$'\\ue000\\x00'"],
]
OUTPUTS = ["", "1 failed", "3 passed", "bash: a/b: Permission denied", "fatal: bad flag", "echo 1", "\x1b[", "\0\ud800"]


def generate_line(rng, fragments):
    return "".join(rng.choice(fragments) + rng.choice(["", " ", " ", " "]) for _ in range(rng.randint(0, 14)))


def test_random_input_gives_consistent_results():
    rng = random.Random(1)
    for _ in range(3000):
        line = generate_line(rng, FRAGMENTS)
        commands = parse_script(line).commands
        assert all(command.argv and command.unwrapped_argv for command in commands), line
        effects = compute_effects(line, "/repo", "/home/dev")
        assert all(path.startswith("/") and "\0" not in path for path in effects.writes), line
        assert not (effects.reads_only and effects.writes), line
        result = evaluate_command_result(
            line, rng.choice([0, 1, None]), rng.choice(OUTPUTS), is_error=rng.random() < 0.5
        )
        assert result.failed == bool(result.signature), line
        assert set(result.passed_indexes) <= set(range(len(commands))), line


def test_fast_tokenizer_agrees_with_the_grammar(monkeypatch):
    rng = random.Random(2)
    fragments = ["git", "a.py", "-x", "--k=v", "'a; b'", '"c \\" d"', "1", "&&", "||", "|", ";", "\n", "2>&1", "> f"]
    candidates = ["ls " + generate_line(rng, fragments) for _ in range(6000)]
    lines = [line for line in candidates if fast_tokenizer.tokenize_simple_line(line) is not None]
    assert len(lines) > 500

    def parse_lines():
        parser.analyse_line.cache_clear()
        results = []
        for parsed in map(parser.analyse_line, lines):
            results.append((parsed.script.commands, [step.output_paths for step in parsed.command_steps]))
        return results

    fast_results = parse_lines()
    monkeypatch.setattr(fast_tokenizer, "tokenize_simple_line", lambda source: None)
    for line, fast_result, grammar_result in zip(lines, fast_results, parse_lines(), strict=True):
        assert fast_result == grammar_result, line


SCRIPT_TEMPLATES = [
    *["{0}; {1}", "{0}\n{1}", "{0} && {1}", "{0} 2>&1 | {1}", "! true || {0}", "( {0} )", "{{ {0}; }}"],
    *[": $( {0} )", ': "a $( {0} )"', "X=$( {0} )", "if {0}; then {1}; fi", "for x in a; do {0}; done"],
    *[
        "case a in a) {0};; esac",
        "bash -c {quoted}",
        "env A=1 bash -c {quoted}",
        "eval {quoted}",
        "echo a | xargs bash -c {quoted}",
    ],
    *[
        "{{ bash <<'{end}'\n{0}\n{end}\n}}",
        ": {quoted}",
        "{{ : <<'{end}' && {simple}\n{0}\n{end}\n}}",
        "{{ {0} # ; {simple}\n}}",
    ],
]


def generate_script(rng, depth):
    if depth == 0:
        return f"mark {rng.randrange(10**6)}"
    first, second = ("{ " + generate_script(rng, depth - 1) + "; }" for _ in range(2))
    quoted = "'" + first.replace("'", "'\\''") + "'"
    return rng.choice(SCRIPT_TEMPLATES).format(
        first, second, quoted=quoted, end=f"END{depth}", simple=generate_script(rng, 0)
    )


def test_parsed_commands_equal_those_that_bash_runs(tmp_path):
    rng = random.Random(3)
    log = tmp_path / "log"
    for _ in range(60):
        line = generate_script(rng, rng.randint(1, 3))
        log.write_text("")
        prelude = f'mark() {{ echo "$1" >> "{log}"; }}; export -f mark\n'
        subprocess.run(["bash", "-c", prelude + line], stdin=subprocess.DEVNULL, check=True)
        markers = {command.argv[1] for command in parse_script(line).commands if command.argv[0] == "mark"}
        assert markers == set(log.read_text().split()), line
