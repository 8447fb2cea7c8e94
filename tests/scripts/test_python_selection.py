"""The scripts' choice of a Python interpreter, tested with fake interpreters on a restricted PATH."""

import shutil
import subprocess
from pathlib import Path

import pytest

PROJECT_ROOT = Path(__file__).parents[2]
SYSTEM_PROGRAMS = ("cat", "cksum", "cp", "dirname", "mkdir", "rm", "touch")

FAKE_INTERPRETER = """#!/bin/sh
case "$1 $2" in
    *_base_executable*) echo "{version} {path}" ;;
    "-c "*) echo "{version}" ;;
    "-m venv") mkdir -p "$3/bin" && cp "{path}" "$3/bin/python" && touch "$3/pyvenv.cfg" ;;
    "-m pip") echo "{version}" >> pip.log ;;
esac
"""
# Like pyenv's shim when .python-version names a version that is not installed.
FAKE_SHIM = """#!/bin/sh
[ -e .python-version ] && exit 1
exec "{target}" "$@"
"""


def write_executable(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    path.chmod(0o755)
    return path


def create_interpreter(path, version):
    return write_executable(path, FAKE_INTERPRETER.format(version=version, path=path))


class Checkout:
    """A copy of the scripts, run with a PATH that contains `bin_directory` and no real Python."""

    def __init__(self, parent_directory):
        self.root = parent_directory / "checkout"
        self.bin_directory = parent_directory / "fake bin"
        self.bin_directory.mkdir()
        for name in SYSTEM_PROGRAMS:
            (self.bin_directory / name).symlink_to(shutil.which(name))
        shutil.copytree(PROJECT_ROOT / "scripts", self.root / "scripts")
        for name in (".python-version", "pyproject.toml"):
            shutil.copy(PROJECT_ROOT / name, self.root)

    def add_interpreter(self, name, version):
        return create_interpreter(self.bin_directory / name, version)

    def run_script(self, name, *args, exit_code=0, **variables):
        environment = {"HOME": str(Path.home()), "PATH": str(self.bin_directory), **variables}
        command = [self.root / "scripts" / name, *args]
        result = subprocess.run(command, cwd=self.root, env=environment, capture_output=True, text=True)
        assert result.returncode == exit_code, result.stderr
        return result

    def find_python(self, *args, **variables):
        return Path(self.run_script("find-python", *args, **variables).stdout.strip())

    def list_installed_versions(self):
        """Return the interpreter version of each `pip install` so far."""
        return (self.root / "pip.log").read_text().split()


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


@pytest.mark.parametrize(
    ("versions", "expected_name"),
    [
        ({"python3": "3.15", "python3.14": "3.14"}, "python3.14"),
        ({"python3": "3.14", "python3.15": "3.15"}, "python3"),
        ({"python3": "3.15"}, "python3"),
        ({"python3": "3.11", "python3.13": "3.13", "python3.15": "3.15"}, "python3.15"),
        ({"python3": "3.9", "python": "3.16"}, "python"),
    ],
)
def test_python_3_14_is_preferred_to_newer_versions(checkout, versions, expected_name):
    for name, version in versions.items():
        checkout.add_interpreter(name, version)
    assert checkout.find_python() == checkout.bin_directory / expected_name


def test_python_variable_selects_an_interpreter_by_name_or_path(checkout):
    checkout.add_interpreter("python3.14", "3.14")
    newer_interpreter = checkout.add_interpreter("python3.15", "3.15")
    assert checkout.find_python(PYTHON="python3.15") == newer_interpreter
    assert checkout.find_python(PYTHON=str(newer_interpreter)) == newer_interpreter


@pytest.mark.parametrize("name", ["python3.11", "missing"])
def test_unsupported_python_variable_is_an_error(checkout, name):
    checkout.add_interpreter("python3.11", "3.11")
    checkout.add_interpreter("python3.14", "3.14")
    assert f"PYTHON={name} is not" in checkout.run_script("install", exit_code=2, PYTHON=name).stderr


def test_version_argument_requires_that_version(checkout):
    interpreter = checkout.add_interpreter("python3", "3.15")
    assert checkout.find_python("3.15") == interpreter
    assert "Python 3.14 was not found" in checkout.run_script("find-python", "3.14", exit_code=2).stderr


def test_missing_interpreter_is_an_error(checkout):
    checkout.add_interpreter("python3", "3.13")
    assert "requires Python 3.14 or newer" in checkout.run_script("run", exit_code=2).stderr


def test_shim_that_fails_in_the_checkout_is_resolved_outside_it(checkout, tmp_path):
    interpreter = create_interpreter(tmp_path / "elsewhere/python3", "3.15")
    write_executable(checkout.bin_directory / "python3", FAKE_SHIM.format(target=interpreter))
    checkout.run_script("install")
    assert checkout.list_installed_versions() == ["3.15"]


def test_unselected_pyenv_version_is_found(checkout, home):
    checkout.add_interpreter("python3", "3.12")
    interpreter = create_interpreter(home / ".pyenv/versions/3.15.1/bin/python3", "3.15")
    assert checkout.find_python() == interpreter


def test_up_to_date_venv_is_not_reinstalled(checkout):
    checkout.add_interpreter("python3", "3.14")
    checkout.run_script("install")
    checkout.run_script("install")
    assert checkout.list_installed_versions() == ["3.14"]


@pytest.mark.parametrize("old_version", ["3.11", "3.15"])
def test_venv_of_another_version_is_recreated(checkout, old_version):
    checkout.add_interpreter("python3", "3.14")
    checkout.run_script("install")
    create_interpreter(checkout.root / ".venv/bin/python", old_version)
    old_package = checkout.root / ".venv/old-package"
    old_package.touch()
    checkout.run_script("install")
    assert checkout.list_installed_versions() == ["3.14", "3.14"]
    assert not old_package.exists()


def test_second_venv_leaves_the_default_one_unchanged(checkout):
    checkout.add_interpreter("python3.14", "3.14")
    checkout.add_interpreter("python3.15", "3.15")
    checkout.run_script("install")
    checkout.run_script("install", PYTHON="python3.15", ANTIDRIFT_VENV=".venv-3.15")
    checkout.run_script("install")
    assert checkout.list_installed_versions() == ["3.14", "3.15"]
