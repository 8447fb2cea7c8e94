"""`antidrift scope`, run as a subprocess."""

import os

import pytest

from antidrift.config import load_config
from antidrift.gates import Context, Subject
from tests.support.repo import Repo

COUPON_PROMPT = "Let customers apply a coupon to the cart"


def run_scope(repo, *options):
    return repo.run_cli_json("scope", "--intent", COUPON_PROMPT, *options)


def test_json_output_has_paths_and_reasons(project):
    project.add_coupons()
    project.edit_unrelated_file()
    document = run_scope(project.repo)
    assert document["unplanned"] == list(document["reasons"]) == ["shop/mailer.py"]
    assert list(document["explained"]) == ["shop/cart.py"]
    assert document["silence"] is None


def test_text_output_from_a_subdirectory_has_root_relative_paths(project):
    project.add_coupons()
    project.edit_unrelated_file()
    output = project.repo.run_cli("scope", "--intent", COUPON_PROMPT, cwd=project.repo.root / "web").stdout
    assert output.startswith("Not explained by the request (1 file):\n  shop/mailer.py: ")


def test_clean_work_tree_prints_no_changes(project):
    assert project.repo.run_cli("scope", "--intent", COUPON_PROMPT).stdout == "No changes.\n"


def test_skip_reason_is_printed(project):
    project.edit_unrelated_file()
    assert project.repo.run_cli("scope", "--intent", "fix it").stdout.startswith("Not judged: ")


def test_base_includes_later_commits(project):
    project.edit_unrelated_file()
    project.repo.commit("Mail over SSL")
    project.add_coupons()
    assert run_scope(project.repo)["unplanned"] == []
    assert run_scope(project.repo, "--base", "HEAD~1")["unplanned"] == ["shop/mailer.py"]


@pytest.mark.parametrize("base", ["nowhere", "", "--all", "HEAD:README.md", "HEAD~1..HEAD"])
def test_invalid_base_is_a_usage_error(project, base):
    result = project.repo.run_cli("scope", "--intent", COUPON_PROMPT, f"--base={base}", "--json", exit_code=2)
    assert "is not a commit" in result.stderr
    assert result.stdout == ""


def test_running_outside_a_repository_is_a_usage_error(repo, home):
    assert (
        "not inside a git work tree" in repo.run_cli("scope", "--intent", COUPON_PROMPT, cwd=home, exit_code=2).stderr
    )


def test_repository_without_commits_is_evaluated(tmp_path):
    repo = Repo(tmp_path / "new")
    repo.write("cart.py", "def apply_coupon(cart, coupon):\n    cart.total -= coupon.amount\n")
    assert list(run_scope(repo)["explained"]) == ["cart.py"]


@pytest.mark.parametrize("name", ["two words.py", "line\nbreak.py", "-rf", "[id]*.py", "größe.py", "\x1b[2Jwipe.py"])
def test_special_characters_in_file_names_are_preserved_and_escaped(project, name):
    project.add_coupons()
    project.repo.write(f"misc/{name}", "ping_satellite(orbit)\n")
    assert run_scope(project.repo)["unplanned"] == [f"misc/{name}"]
    assert "\x1b" not in project.repo.run_cli("scope", "--intent", COUPON_PROMPT).stdout


def test_non_utf8_file_name_is_preserved_and_escaped(project):
    name = os.fsdecode(b"misc/caf\xe9.py")
    project.add_coupons()
    try:
        project.repo.write(name, "ping_satellite(orbit)\n")
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    assert run_scope(project.repo)["unplanned"] == [name]
    assert "caf\\xe9.py" in project.repo.run_cli("scope", "--intent", COUPON_PROMPT).stdout


def test_binary_files_and_symlinks_are_evaluated_by_path(project):
    project.add_coupons()
    project.repo.write("assets/coupon.png", b"\x89PNG\0\xff")
    project.repo.write("dumps/core.bin", b"\0\xff" * 3_000_000)
    (project.repo.root / "dumps/latest").symlink_to("missing")
    assert run_scope(project.repo)["unplanned"] == ["dumps/core.bin", "dumps/latest"]


def test_ignored_managed_and_reverted_files_are_excluded(project):
    project.repo.write(".git/info/exclude", "*.log\n")
    project.repo.write("debug.log")
    project.repo.write(".agents/config.toml", "")
    project.edit_unrelated_file()
    project.repo.run_git("add", "shop/mailer.py")
    project.repo.run_git("restore", "--source=HEAD", "shop/mailer.py")
    project.add_coupons()
    document = run_scope(project.repo)
    assert document["unplanned"] == []
    assert list(document["explained"]) == ["shop/cart.py"]


def test_git_index_is_not_modified(project):
    project.add_coupons()
    os.utime(project.repo.root / "README.md", (1, 1))
    index = project.repo.root / ".git/index"
    before = index.read_bytes()
    run_scope(project.repo)
    assert index.read_bytes() == before


def test_configured_task_file_and_its_mistakes_file_are_excluded(project):
    project.repo.write_config('[anti_drift]\nactive_tasks_file = "notes/TASKS.md"\n')
    project.repo.write("notes/TASKS.md", "# Active tasks\n")
    project.repo.write("notes/MISTAKES.md", "# Mistakes\n")
    project.add_coupons()
    document = run_scope(project.repo)
    assert document["unplanned"] == []
    assert list(document["explained"]) == ["shop/cart.py"]


def test_invalid_config_only_warns(project):
    project.repo.write_config("[anti_drift\n")
    project.add_coupons()
    result = project.repo.run_cli("scope", "--intent", COUPON_PROMPT)
    assert "using the default active_tasks_file" in result.stderr
    assert result.stdout.startswith("Explained (1 file):")


def test_gates_exclude_the_configured_task_file(project):
    project.repo.write_config('[anti_drift]\nactive_tasks_file = "notes/TASKS.md"\n')
    project.repo.write("notes/TASKS.md", "# Active tasks\n")
    project.repo.write("notes/MISTAKES.md", "# Mistakes\n")
    project.add_coupons()
    config = load_config(project.repo.root / ".agents/config.toml")
    context = Context(Subject(project.repo.root), config, "post-execute")
    assert [diff.path for diff in context.changed] == ["shop/cart.py"]
