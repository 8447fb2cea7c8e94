"""The invariant of a revert, over random operations, git settings and authors.

A revert gives a file the exact bytes and mode that it had before the agent changed it, or leaves it and says why.
It never removes content that the agent did not write. Every written line is unique and names its author.
"""

import os
import random
import re
import shlex
from itertools import count

import pytest

from antidrift.recovery import saves
from antidrift.recovery.replacements import execute_replacements
from tests.recovery.helpers import OTHER_AGENT, SimulatedTask, backdate_files, read_index
from tests.support.tree import snapshot_tree

SEED_COUNT = int(os.environ.get("PYTEST_REVERT_SEEDS", "30"))
STEP_COUNT = 12
FILES = ["a.txt", "b c.txt", "é.nb", "h", "dir/d.txt", "dir/e.nb", "dir/deep/f", "planned/g.txt", "local", "cache/i"]
PATHS = [*FILES, "dir", "new", "h/j"]
AGENT_AUTHORS = ("agent", "script")
AUTHORS = [*AGENT_AUTHORS * 4, "user", "user", "background", "long command", "overlap", "brief command"]
GIT_SETTINGS = [
    "git config core.autocrlf true",
    "git config core.autocrlf input",
    "echo '*.txt text eol=crlf' >> .git/info/attributes",
    "echo '* text=auto' >> .git/info/attributes",
    "git config filter.strip.clean 'sed /2$/d'; echo '*.nb filter=strip' >> .git/info/attributes",
    "git config filter.case.clean 'tr a-z A-Z'; git config filter.case.smudge cat;"
    " echo 'h filter=case' >> .git/info/attributes",
    "git config core.fileMode false",
    "echo local >> .git/info/exclude",
    "echo cache/ >> .git/info/exclude",
]
GIT_OPERATIONS = [
    "git add -A",
    "git add -- {path}",
    "git add -f -- {path}",
    "git commit -qm work",
    "git stash -q",
    "git stash -q && git stash pop -q --index",
    ": > .git/info/exclude",
]
SAVE_OPERATIONS = [
    *["{prepare} && printf '{line}' > {path}"] * 3,
    *["test ! -L {path} && printf '{line}' >> {path}"] * 4,
]
FILE_OPERATIONS = [
    *SAVE_OPERATIONS,
    "test ! -L {path} && printf '{line}' >> {path} && git add -f -- {path}",
    "rm -rf {path}",
    "mv {path} {other}",
    "mv {path} {other} && ln -s {other} {path}",
    "ln -s nowhere {path}",
    "test -f {path} && chmod {mode} {path}",
    "rm -rf {path} && mkdir {path} && printf '{line}' > {path}/j",
    "rm -rf {path} && printf '{line}' > {path}",
]


class Scenario:
    def __init__(self, repo, seed):
        self.repo = repo
        self.rng = random.Random(seed)
        self._line_numbers = count()
        self._create_files()
        self.simulation = SimulatedTask(repo)
        self.initial_tree = snapshot_tree(repo.root)
        self.initial_index = read_index(repo)
        self.allowed_states = {}  # by path: the states in which others left it
        self.agent_paths = set()
        self.ambiguous_paths = set()  # nothing distinguishes the user's save of these from a script's write
        self.log = []
        self.has_commit = False
        self.restaged_paths = set()  # their index entries changed, other than by staging the agent's edit

    def run_step(self):
        author = self.rng.choice(AUTHORS)
        is_git_operation = self.rng.random() < 0.2 and author != "brief command"
        template = self.rng.choice(GIT_OPERATIONS if is_git_operation else FILE_OPERATIONS)
        if author == "brief command":
            template = self.rng.choice(SAVE_OPERATIONS)
        command = self._format_command(template, "agent" if author in AGENT_AUTHORS else "user")
        self.log.append(f"{author}: {command}")
        tree_before = snapshot_tree(self.repo.root)
        index_before = read_index(self.repo)
        self._run_command(author, command)
        tree_after = snapshot_tree(self.repo.root)
        self.has_commit |= "git commit" in command
        for path, _ in tree_before.items() ^ tree_after.items():
            if author in AGENT_AUTHORS:
                self.agent_paths.add(path)
            elif author == "brief command":
                self.ambiguous_paths.add(path)
            if author not in AGENT_AUTHORS or is_git_operation:
                self.allowed_states.setdefault(path, []).append(tree_after.get(path))
        for path, _ in index_before.items() ^ read_index(self.repo).items():
            if path not in self.agent_paths or "stash" in command:
                self.restaged_paths.add(path)

    def _create_files(self):
        commands = self.rng.sample(GIT_SETTINGS, self.rng.randrange(5))
        for path in self.rng.sample(FILES, 8):
            commands.append(
                self._format_command("{prepare}; printf '{line}{line}' > {path}; chmod {mode} {path}", path=path)
            )
        commands.append("git add -A; git commit -qm files")
        for suffix in ("", "; git add -- {path}", ""):
            commands.append(
                self._format_command("{prepare}; printf '{line}' >> {path}" + suffix, path=self.rng.choice(FILES))
            )
        self.repo.run_shell("\n".join([*commands, "true"]))
        backdate_files(self.repo.root)
        self.repo.run_git("update-index", "-q", "--refresh", check=False)

    def _format_command(self, template, author="user", path=None):
        random_path, other_path = self.rng.sample(PATHS, 2)
        path = shlex.quote(path or random_path)
        ending = self.rng.choice([r"\n", r"\n", r"\r\n"])
        template = re.sub(
            r"\{line\}", lambda _: f"{author}-{next(self._line_numbers)}-{self.rng.randrange(3)}{ending}", template
        )
        return template.format(
            path=path,
            other=shlex.quote(other_path),
            prepare=f'test ! -L {path} && mkdir -p "$(dirname {path})"',
            mode=self.rng.choice(["644", "644", "755", "600", "664", "640"]),
        )

    def _run_command(self, author, command):
        simulation = self.simulation
        full_scan = self.rng.random() < 0.5 or "git" in command
        if author == "agent":
            simulation.run_as_agent(command, full_scan=full_scan)
        elif author == "script" or author == "brief command":
            simulation.run_as_script(command, full_scan=full_scan)
        elif author == "user":
            simulation.run_as_user(command, full_scan=full_scan)
        elif author == "overlap":
            call_id = simulation.start_call("./script")
            other_call_id = simulation.start_call("./script", OTHER_AGENT, after_seconds=0.1)
            simulation.run_shell(command, full_scan=full_scan)
            simulation.end_call(other_call_id, agent=OTHER_AGENT)
            simulation.end_call(call_id)
        else:
            call_id = simulation.start_call(self.rng.choice(["npm run dev", "pytest", "python train.py"]))
            if author == "background":
                simulation.end_call(call_id, "background")
            simulation.run_as_user(command, full_scan=full_scan)
            simulation.end_call(call_id, after_seconds=5)


def list_user_lines(contents):
    return set(re.findall(rb"user-\d+-", b"".join(contents).lower()))


def list_tree_contents(tree):
    return [state[0] for state in tree.values() if isinstance(state, tuple)]


@pytest.mark.parametrize("seed", range(SEED_COUNT))
def test_revert_restores_exactly_or_leaves_the_file(repo, seed):
    scenario = Scenario(repo, seed)
    for _ in range(STEP_COUNT):
        scenario.run_step()
    print(*scenario.log, sep="\n")
    simulation = scenario.simulation
    drifted_tree = snapshot_tree(repo.root)
    drifted_index = read_index(repo)
    unplanned_paths = set(simulation.unplanned_paths)
    assert unplanned_paths <= scenario.agent_paths | scenario.ambiguous_paths

    names_all_files = seed % 2 == 1 and bool(simulation.task.unit.changes.files)
    reasons = simulation.revert(".") if names_all_files else simulation.revert()
    reverted_tree = snapshot_tree(repo.root)
    reverted_index = read_index(repo)
    reverted_paths = {path for path, _ in drifted_tree.items() ^ reverted_tree.items()}

    assert list_user_lines(list_tree_contents(drifted_tree)) <= list_user_lines(list_tree_contents(reverted_tree))
    assert reverted_paths <= scenario.agent_paths - reasons.keys()
    for path in reverted_paths:
        assert reverted_tree.get(path) in [scenario.initial_tree.get(path), *scenario.allowed_states.get(path, [])]
    for path in unplanned_paths - reverted_paths:
        assert reasons.get(path) or reverted_tree.get(path) == scenario.initial_tree.get(path), path

    assert {path for path, _ in drifted_index.items() ^ reverted_index.items()} <= reverted_paths
    if not scenario.has_commit:
        for path in reverted_paths - scenario.allowed_states.keys() - scenario.restaged_paths:
            assert reverted_index.get(path) == scenario.initial_index.get(path), path

    if reverted_paths:
        undo_replacements = saves.find_latest_save(simulation.workspace).replacements
        assert execute_replacements(simulation.workspace, undo_replacements, to_save=[]) == {}
        assert (snapshot_tree(repo.root), read_index(repo)) == (drifted_tree, drifted_index)
