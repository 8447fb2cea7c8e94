import json
import os
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from antidrift.errors import AntidriftError
from antidrift.regression import Gate, NotApproved

# Contents of AGENTS.md for the agent of the `project` fixture.
PASSING = "price:search\nbook:search book\n"
FAILING_PRICE_CASE = "price:search book\nbook:search book\n"
PASSING_REORDERED = "book:search book\nprice:search\n"


def register_versions(project, **versions):
    gate = Gate(project.root)
    for name, text in versions.items():
        project.write("AGENTS.md", text)
        gate.register(name, f"The {name} note")
    return gate


def read_changelog_headings(project):
    lines = (project.root / "AGENT_CHANGELOG.md").read_text().splitlines()
    return [line.partition("UTC: ")[2] for line in lines if line.startswith("## ")]


def test_register_compare_rollback_and_promote(project):
    assert project.run_cli_json("regress", "register", "v1", "--note", "First")["active"] is True
    register_versions(project, v2=FAILING_PRICE_CASE)
    assert project.run_cli("regress", "compare", "v1", "v2", exit_code=1).stdout.endswith(
        "(v1 2/2, v2 1/2); broken: price\n"
    )
    assert "NO-GO" in project.run_cli("regress", "promote", "v2", exit_code=1).stderr
    assert "differs from v1 in AGENTS.md" in project.run_cli("regress", "versions").stdout
    assert project.run_cli_json("regress", "rollback", "v1")["changed"] == ["AGENTS.md"]
    assert project.run_git("status", "--porcelain") == ""
    register_versions(project, v3=PASSING_REORDERED)
    project.write("AGENTS.md", PASSING)
    assert project.run_cli_json("regress", "compare", "v1", "v3")["verdict"] == "GO"
    project.run_cli("regress", "promote")
    assert (project.root / "AGENTS.md").read_text() == PASSING_REORDERED
    listing = project.run_cli_json("regress", "versions")
    assert (listing["active"], [version["name"] for version in listing["versions"]]) == ("v3", ["v1", "v2", "v3"])
    assert read_changelog_headings(project) == [
        "register v1",
        "register v2",
        "NO-GO v2 against v1",
        "rollback v1 from v1",
        "register v3",
        "GO v3 against v1",
        "promote v3 from v1",
    ]


def test_broken_case_is_no_go_despite_fixed_cases(project):
    project.write(".agents/cases/again.toml", 'prompt = "book"\n[expect]\ntools_include = ["book"]\n')
    comparison = register_versions(project, old="price:search\nbook:search\n", new=FAILING_PRICE_CASE).compare(
        "old", "new"
    )
    assert (comparison.verdict, comparison.broken, comparison.fixed) == ("NO-GO", ["price"], ["again", "book"])


def test_case_failing_on_both_versions_is_not_a_regression(project):
    gate = register_versions(project, old=FAILING_PRICE_CASE, new="price:book\nbook:search book\n")
    assert gate.compare("old", "new", junit=project.root / "junit.xml").is_go
    suite = ElementTree.parse(project.root / "junit.xml").find("testsuite")
    assert (suite.get("failures"), suite.get("skipped")) == ("0", "1")


def test_case_errors_are_no_go(project, write_settings):
    gate = register_versions(project, old=PASSING, new="book:search book\n")
    assert gate.compare("old", "new").broken == ["price"]
    write_settings(command=["false"])
    comparison = gate.compare("old", "new")
    assert (comparison.verdict, comparison.undecided) == ("NO-GO", ["book", "price"])


def test_comparison_of_only_recorded_logs_is_rejected(project):
    for name in ("price", "book"):
        project.write(f".agents/cases/{name}.toml", 'log = "a.jsonl"\n[expect]\ntools = []\n')
    with pytest.raises(AntidriftError, match="every case is a recorded log"):
        register_versions(project, old=PASSING, new=FAILING_PRICE_CASE).compare("old", "new")


def test_go_applies_only_to_compared_versions_and_cases(project):
    gate = register_versions(project, v1=PASSING, v2=FAILING_PRICE_CASE, v3=FAILING_PRICE_CASE, v4=PASSING_REORDERED)
    assert gate.compare("v2", "v3").is_go
    with pytest.raises(NotApproved, match="no GO against the active version"):
        gate.promote("v3")
    assert gate.compare("v1", "v4").is_go
    case = project.root / ".agents/cases/price.toml"
    text = case.read_text()
    case.write_text(text + "files = []\n")
    with pytest.raises(NotApproved, match="cases have changed"):
        gate.promote("v4")
    case.write_text("# A comment changes nothing.\n" + text)
    assert gate.promote("v4").version.name == "v4"


def test_changed_script_or_later_no_go_invalidates_go(project):
    project.write(".agents/cases/own.toml", 'prompt = "price"\nscript = "agent.py"\n[expect]\ntools = ["search"]\n')
    gate = register_versions(project, v1=PASSING, v2=PASSING_REORDERED)
    assert gate.compare("v1", "v2").is_go
    project.write("agent.py", "#!/bin/sh\nexit 1\n")
    with pytest.raises(NotApproved, match="cases have changed"):
        gate.promote()
    assert not gate.compare("v1", "v2").is_go
    project.run_git("checkout", "agent.py")
    with pytest.raises(NotApproved, match="is NO-GO"):
        gate.promote()


def test_version_is_immutable(project):
    gate = register_versions(project, v1=PASSING)
    first_version = gate.get_active_version()
    assert gate.register("v1", "Another note") == first_version
    assert gate.register("same").hash == first_version.hash != gate.register("other", model="large").hash
    project.write("AGENTS.md", PASSING_REORDERED)
    assert "already registered" in project.run_cli("regress", "register", "v1", exit_code=2).stderr
    history_file = project.root / ".git/antidrift/regress.json"
    history_file.write_text(history_file.read_text().replace("large", "small"))
    assert "no longer matches its hash" in project.run_cli("regress", "rollback", "other", exit_code=2).stderr
    history_file.write_text("{")
    assert "is corrupt" in project.run_cli("regress", "register", "v2", exit_code=2).stderr
    assert history_file.read_text() == "{"


def test_version_runs_with_its_model(project):
    gate = register_versions(project, v1=PASSING)
    gate.register("v2", model="large")
    assert gate.run("v2").cases[0].actual["reply"] == "large"
    assert 'model = "large"' in project.run_cli("regress", "rollback", "v2").stdout
    assert "never been active" in (project.root / "AGENT_CHANGELOG.md").read_text()


@pytest.mark.parametrize(
    "args", [["rollback", "v9"], ["promote", "v9"], ["compare", "v1", "v9"], ["register", "../v9"]]
)
def test_unknown_or_invalid_version_name_is_rejected(project, args):
    gate = register_versions(project, v1=PASSING)
    assert "v9" in project.run_cli("regress", *args, exit_code=2).stderr
    assert (gate.get_active_version().name, read_changelog_headings(project)) == ("v1", ["register v1"])


def test_commands_without_instructions_or_versions(repo):
    assert "nothing to register" in repo.run_cli("regress", "register", "v1", exit_code=2).stderr
    assert "compared" in json.loads(repo.run_cli("regress", "promote", "--json", exit_code=1).stdout)["refused"]
    assert repo.run_cli_json("regress", "versions") == {"active": None, "differing_files": [], "versions": []}


@pytest.mark.parametrize("path", ["AGENTS.md", "CLAUDE.md", "src/AGENTS.md", ".claude/rules/style.md"])
def test_unregistered_edits_are_not_overwritten(project, path):
    project.write(".gitignore", "CLAUDE.md\n.claude/\n")
    gate = register_versions(project, v1=PASSING, v2=PASSING_REORDERED)
    gate.compare("v1", "v2")
    edited_file = project.write(path, "An hour's work")
    for args in (["rollback", "v1"], ["promote", "v2"]):
        assert f"unregistered edits in {path}" in project.run_cli("regress", *args, exit_code=2).stderr
    assert (edited_file.read_text(), gate.get_active_version().name) == ("An hour's work", "v1")


def test_rollback_restores_content_mode_and_symlinks(project):
    agents_file = project.root / "AGENTS.md"
    claude_file = project.write("CLAUDE.md", b"\xef\xbb\xbfone\r\n\xff")
    claude_file.chmod(0o755)
    gate = register_versions(project, v1=PASSING)
    claude_file.unlink()
    claude_file.symlink_to(project.write("docs/agents.md", "linked"))
    nested_file = project.write("src/AGENTS.md")
    assert sorted(gate.register("v2").files) == ["AGENTS.md", "CLAUDE.md", "docs/agents.md", "src/AGENTS.md"]
    agents_file.unlink()
    gate.rollback("v1")
    assert (claude_file.is_symlink(), claude_file.read_bytes()) == (False, b"\xef\xbb\xbfone\r\n\xff")
    assert os.access(claude_file, os.X_OK)
    assert (agents_file.read_text(), nested_file.exists(), (project.root / "docs/agents.md").read_text()) == (
        PASSING,
        False,
        "linked",
    )
    gate.rollback("v2")
    assert (os.readlink(claude_file), nested_file.exists(), gate.list_differing_files("v2")) == (
        "docs/agents.md",
        True,
        [],
    )


def test_symlinks_outside_work_tree_are_not_stored_or_followed(project, home):
    project.write("src/AGENTS.md")
    gate = register_versions(project, v1=PASSING)
    (project.root / "src").rename(home / "src")
    (home / "src/AGENTS.md").unlink()
    (project.root / "src").symlink_to(home / "src")
    with pytest.raises(AntidriftError, match="links outside"):
        gate.rollback("v1")
    assert list((home / "src").iterdir()) == []
    (project.root / "CLAUDE.md").symlink_to(home / ".gitconfig")
    with pytest.raises(AntidriftError, match="links outside"):
        gate.register("v2")


def test_version_is_registered_from_revision(project):
    project.write("docs/agents.md")
    (project.root / "CLAUDE.md").symlink_to("docs/agents.md")
    project.commit()
    work_tree_version = Gate(project.root).register("tree")
    project.write("AGENTS.md", FAILING_PRICE_CASE)
    assert project.run_cli_json("regress", "register", "base", "--from", "HEAD")["hash"] == work_tree_version.hash
    assert "nowhere" in project.run_cli("regress", "register", "bad", "--from", "nowhere", exit_code=2).stderr


def test_file_outside_patterns_of_old_version_is_retained_and_blocks_comparison(project, write_settings):
    gate = register_versions(project, v1=PASSING)
    write_settings(command=["./agent.py"], instructions=["AGENTS.md", "prompts/*.txt"])
    prompt = project.write("prompts/system.txt")
    gate.register("v2")
    with pytest.raises(AntidriftError, match=r"v2 contains prompts/system\.txt"):
        gate.compare("v1", "v2")
    gate.rollback("v1")
    assert prompt.exists()


KILL_AT_RENAME_SCRIPT = """
import itertools, os, sys
from antidrift.regression import Gate
rename_numbers = itertools.count(1)

def kill_at_rename(event, args):
    if event == "os.rename" and next(rename_numbers) == int(sys.argv[1]):
        os.kill(os.getpid(), 9)

sys.addaudithook(kill_at_rename)
Gate().promote("v2")
"""


@pytest.mark.parametrize("rename_number", [1, 2, 3, 4])
def test_killed_promotion_loses_no_data_and_can_be_repeated(project, rename_number):
    claude_file = project.write("CLAUDE.md", "one")
    gate = register_versions(project, v1=PASSING)
    project.write("CLAUDE.md", "two")
    register_versions(project, v2=PASSING_REORDERED).compare("v1", "v2")
    gate.rollback("v1")
    process = subprocess.run([sys.executable, "-B", "-c", KILL_AT_RENAME_SCRIPT, str(rename_number)], cwd=project.root)
    assert process.returncode == -signal.SIGKILL
    assert claude_file.read_text() in ("one", "two")
    gate.promote("v2")
    assert (gate.get_active_version().name, gate.list_differing_files("v2")) == ("v2", [])
    assert read_changelog_headings(project).count("promote v2 from v1") == 1
    assert project.run_git("status", "--porcelain") == " M AGENTS.md\n?? CLAUDE.md\n"


def test_concurrent_registrations_are_all_stored(project):
    command = [sys.executable, "-m", "antidrift", "regress", "register"]
    processes = [subprocess.Popen([*command, f"v{number}"], cwd=project.root) for number in range(4)]
    assert [process.wait() for process in processes] == [0] * 4
    assert len(Gate(project.root).versions()) == len(read_changelog_headings(project)) == 4


def test_changelog_retains_user_text_and_is_rebuilt_after_git_clean(project):
    changelog = project.write("AGENT_CHANGELOG.md", "User notes")
    gate = Gate(project.root)
    gate.register("v1", "password=hunter22\n## 9. forged")
    assert changelog.read_text().startswith("User notes\n\n## 1. ")
    assert "hunter22" not in changelog.read_text() + (project.root / ".git/antidrift/regress.json").read_text()
    project.run_git("clean", "-fdxq")
    gate.register("v2")
    assert read_changelog_headings(project) == ["register v1", "register v2"]
    assert any("User notes" in backup.read_text() for backup in (project.root / ".git/antidrift/backups").iterdir())
