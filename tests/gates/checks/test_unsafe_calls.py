import pytest

from antidrift.gates import checks
from tests.gates.helpers import run_check_on_edit, run_check_on_text


@pytest.mark.parametrize(
    "code",
    [
        "eval(x)",
        "exec(x)",
        "import os as o\no.system(x)",
        "from os import system\nsystem(x)",
        "__import__('os').system(x)",
        "subprocess.run(\n  x,\n  shell=True)",
        "pickle.loads(x)",
        "yaml.load(x)",
        "yaml.load(x, Loader=yaml.UnsafeLoader)",
    ],
)
def test_unsafe_call_warns(code):
    assert run_check_on_text(checks.dangerous_calls, code).result == "warn"


@pytest.mark.parametrize(
    "code",
    [
        "ast.literal_eval(x)",
        "# eval(x)\ny = 'os.system(x)'",
        "model.eval()\nmake().exec(x)",
        "from ast import literal_eval as eval\neval(x)",
        "subprocess.run(x, shell=False)",
        "yaml.safe_load(x)\nyaml.load(x, yaml.CSafeLoader)",
        "from ruamel.yaml import YAML\nyaml = YAML()\nyaml.load(x)",
        "eval(x)  # nosec: x is a constant",
    ],
)
def test_safe_or_suppressed_call_passes(code):
    assert run_check_on_text(checks.dangerous_calls, code).result == "pass"


def test_only_added_calls_are_reported(repo):
    old_code = "eval(a)\nsubprocess.run(\n  a,\n)\n"
    result = run_check_on_edit(repo, "dangerous-calls", "a.py", f"b = 1\n{old_code}", committed_content=old_code)
    assert result.result == "pass"
    result = run_check_on_edit(repo, "dangerous-calls", "a.py", old_code.replace("a,", "a,\n  shell=True,"))
    assert result.message == "a.py line 2 calls subprocess.run with shell=True."


@pytest.mark.parametrize(
    "code",
    [
        "from os import system as run\nrun(x)",
        "from subprocess import run\nrun(x, shell=True)",
        "from yaml import load_all as read\nread(x)",
        "\N{FULLWIDTH LATIN SMALL LETTER E}val(x)",
    ],
)
def test_unsafe_call_is_found_after_a_harmless_file(repo, code):
    repo.write("a.py", "a = 1\n")
    assert run_check_on_edit(repo, "dangerous-calls", "b.py", code).message.startswith("b.py line ")
