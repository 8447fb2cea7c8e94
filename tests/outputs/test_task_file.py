import codecs

import pytest
from msgspec import structs

from antidrift.events import Agent, Prompt, SessionEnded
from antidrift.monitor.core import Monitor
from antidrift.outputs.task_file import BEGIN_MARKER, END_MARKER
from antidrift.outputs.views import Views
from antidrift.workspace import Workspace
from antidrift.workspace.paths import PathResolver
from tests.support.replay import START_TIME, parse_config_text

AGENT = Agent("codex", "s")


class TaskFileHarness:
    def __init__(self, repo):
        workspace = Workspace.find(repo.root)
        workspace.create_state_directory()
        self.path = repo.root / "ACTIVE_TASKS.md"
        paths = PathResolver(str(repo.root), "/home/dev", sees_tree=True)
        self.monitor = Monitor(parse_config_text(), paths)
        self.views = Views(workspace, paths)

    def apply_event(self, event=None):
        """Apply `event`, by default a prompt, write the views, and return the content of the task file."""
        self.monitor.apply(event or Prompt(START_TIME, AGENT, "A private wish"))
        self.views.write_files(self.monitor.state, START_TIME)
        return self.path.read_bytes()


@pytest.fixture
def task_file(repo):
    return TaskFileHarness(repo)


def test_created_file_contains_no_prompt_and_is_excluded_from_git_status(task_file, repo):
    content = task_file.apply_event()
    assert b"### Task 1" in content
    assert b"private" not in content
    assert repo.run_git("status", "--porcelain") == ""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("preamble", ["", "# Mine\ncaf\u00e9\n"])
def test_bytes_outside_the_block_are_preserved(task_file, newline, preamble):
    head = codecs.BOM_UTF8 + preamble.replace("\n", newline).encode()
    tail = b"after \xff"
    task_file.path.write_bytes(head + f"{BEGIN_MARKER}{newline}old{newline}{END_MARKER}{newline}".encode() + tail)
    content = task_file.apply_event()
    assert content.startswith(head + BEGIN_MARKER.encode())
    assert content.endswith((END_MARKER + newline).encode() + tail)
    assert content.count(b"\n") == content.count(newline.encode())
    assert b"old" not in content


@pytest.mark.parametrize("markers", [BEGIN_MARKER, END_MARKER, f"{END_MARKER}\n{BEGIN_MARKER}"])
def test_unpaired_marker_is_reported_and_text_is_preserved(task_file, markers):
    user_content = f"above\n{markers}\nbelow\n".encode()
    task_file.path.write_bytes(user_content)
    task_file.apply_event()
    content = task_file.apply_event(Prompt(START_TIME, AGENT, "More"))
    assert content.startswith(user_content)
    assert content.count(b"### Task 1") == 1
    assert "stray antidrift marker" in task_file.views.problems["ACTIVE_TASKS.md"]


def test_agent_name_cannot_close_the_block_or_inject_markup(task_file):
    agent = structs.replace(AGENT, role=f"x\n{END_MARKER}\n<script>`")
    content = task_file.apply_event(Prompt(START_TIME, agent, "Fix the bug")).decode()
    assert content.count(END_MARKER) == 1
    assert "- Agents: `` x < !-- antidrift:end --> <script>` ``" in content


def test_tracked_file_contains_no_prompt_and_is_restored(task_file, repo):
    repo.write("ACTIVE_TASKS.md", "# Tasks\n")
    repo.commit()
    content = task_file.apply_event()
    assert b"Task 1" in content
    assert b"private" not in content
    assert task_file.apply_event(SessionEnded(START_TIME, AGENT)) == b"# Tasks\n"


def test_unchanged_file_is_not_rewritten(task_file):
    task_file.apply_event()
    old_stat = task_file.path.stat()
    task_file.views.write_files(task_file.monitor.state, START_TIME + 100)
    assert (task_file.path.stat().st_ino, task_file.path.stat().st_mtime_ns) == (old_stat.st_ino, old_stat.st_mtime_ns)


def test_symlink_out_of_the_work_tree_is_not_followed(task_file, home):
    (home / "target").write_text("mine\n")
    task_file.path.symlink_to(home / "target")
    assert task_file.apply_event() == b"mine\n"
    assert "outside the work tree" in task_file.views.problems["ACTIVE_TASKS.md"]


def test_user_edits_are_backed_up_before_git_clean(task_file, repo):
    task_file.path.write_bytes(task_file.apply_event() + b"my note\n")
    task_file.views.check_external_edits()
    repo.run_git("clean", "-fdxq")
    assert any(b"my note" in backup.read_bytes() for backup in (repo.root / ".git/antidrift/backups").iterdir())


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_file_is_reported_and_not_modified(task_file, encoding):
    user_content = "\ufeff# Tasks\n".encode(encoding)
    task_file.path.write_bytes(user_content)
    assert task_file.apply_event() == user_content
    assert "is UTF-16" in task_file.views.problems["ACTIVE_TASKS.md"]


@pytest.mark.parametrize(("user_content", "separator"), [(b"", b""), (b"text\n", b""), (b"text \xff", b"\n")])
def test_appended_block_starts_on_a_new_line(task_file, user_content, separator):
    task_file.path.write_bytes(codecs.BOM_UTF8 + user_content)
    assert task_file.apply_event().startswith(codecs.BOM_UTF8 + user_content + separator + BEGIN_MARKER.encode())
