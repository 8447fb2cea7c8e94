"""Follows a command through the tasks and scripts that it calls, to learn what it would do."""

import posixpath
import re
import shlex
from pathlib import Path

from antidrift.gates.discovery import hazards
from antidrift.gates.discovery.files import ProjectFiles, join_path
from antidrift.gates.discovery.model import Recipe
from antidrift.gates.discovery.sources import RESOLVERS, python_tools
from antidrift.gates.discovery.tasks import UNKNOWN_VALUE, match_task_names
from antidrift.gates.invocations import Invocation, iter_invocations
from antidrift.shell.formatters import is_formatter
from antidrift.shell.model import Words
from antidrift.shell.nested_code import SHELLS
from antidrift.shell.options import find_option_values, get_operands, parse_name_set
from antidrift.shell.parser import parse_script
from antidrift.shell.words import MARKER, get_basename
from antidrift.shell.wrappers import PYTHON_PATTERN

_MAX_DEPTH = 20
_MAX_SCRIPT_COUNT = 2000
_INTERPRETERS = SHELLS | parse_name_set("source . node tsx ts-node bun deno zx ruby perl")
_SHELL_SHEBANG = re.compile(r"#!.*\b(?:ba|z|da)?sh\b")
# A program in another language is only searched for these commands, as a string or as a list of strings.
_EMBEDDED_COMMAND = re.compile(
    r"""["'`](?:(?:npm|pnpm|yarn|cargo|uv|poetry)\W{1,6}publish|(?:git|docker)\W{1,6}push|twine\W{1,6}upload)\b"""
)
_MAX_LAUNCHER_WORDS = 4


class Expansion:
    """The result of following one command line.

    Attributes:
        commands: The commands that run no task of the project.
        recipes: The tasks that it runs.
        is_hazardous: Whether it would deploy, publish, watch, install or rewrite a file, or is too complex to follow.
        has_undefined_task: Whether the line itself names a task that does not exist.
    """

    def __init__(self, files: ProjectFiles, directory: str, line: str) -> None:
        self.commands: list[Words] = []
        self.recipes: list[Recipe] = []
        self.is_hazardous = False
        self.has_undefined_task = False
        self._files = files
        self._visited_scripts: set[tuple[str, str]] = set()
        self._visited_recipes: set[tuple[str, ...]] = set()
        self._follow_script(directory, line, depth=0)

    def _follow_script(self, directory: str, script: str, depth: int) -> None:
        if self.is_hazardous or (directory, script) in self._visited_scripts:
            return
        self._files.check_deadline()
        self._visited_scripts.add((directory, script))
        if depth > _MAX_DEPTH or len(self._visited_scripts) > _MAX_SCRIPT_COUNT or "\0" in directory + script:
            self.is_hazardous = True
            return
        if not parse_script(script).is_complete and "\n" in script:
            for line in script.split("\n"):  # the parser may have omitted commands
                self._follow_script(directory, line, depth + 1)
        for invocation in iter_invocations(script, str(self._files.root / directory)):
            if self._rewrites_project_file(invocation):
                self.is_hazardous = True
            elif invocation.argv:
                cwd = self._files.to_relative(invocation.cwd) if invocation.cwd else directory
                self._follow_command(cwd, invocation, depth)

    def _follow_command(self, directory: str, invocation: Invocation, depth: int) -> None:
        argv = tuple(word.replace(MARKER, UNKNOWN_VALUE) for word in invocation.argv)
        if invocation.program.startswith(MARKER):
            # As in `${PREFIX}black .` or `$RUNNER run black .`: any of the first words may be the program.
            words = [invocation.program.replace(MARKER, ""), *argv[1:]]
            for index, word in enumerate(words[:_MAX_LAUNCHER_WORDS]):
                if word and not word.startswith("-"):
                    self._follow_script(directory, shlex.join(words[index:]), depth + 1)
        original_words = tuple(word.replace(MARKER, "") for word in invocation.step.original_words)
        if hazards.has_hazardous_option(argv) or original_words[:1] == ("sudo",):
            self.is_hazardous = True
            return
        recipes = self._resolve_recipes(directory, original_words, argv)
        if recipes is None:
            self.commands.append(argv)
            self.is_hazardous |= hazards.is_hazardous_command(argv) or self._is_fixing_ruff(directory, argv)
            self._follow_script_file(directory, invocation, depth)
            for script in find_option_values(argv[1:], "--run", "--command"):  # as for nix-shell
                self._follow_script(directory, script, depth + 1)
        elif not recipes:
            self.has_undefined_task |= depth == 0
            self.is_hazardous |= is_formatter(argv) or any(map(hazards.is_hazardous_name, get_operands(argv[1:])))
        for recipe in recipes or ():
            self._follow_recipe(recipe, depth)

    def _resolve_recipes(self, directory: str, original_words: Words, argv: Words) -> list[Recipe] | None:
        if original_words[:2] in (("pdm", "run"), ("hatch", "run")):  # a task, unless it launches a program
            recipes = RESOLVERS[original_words[0]](self._files, directory, original_words)
            if recipes:
                return recipes
        if argv[0] not in RESOLVERS:
            return None
        return RESOLVERS[argv[0]](self._files, directory, argv)

    def _follow_recipe(self, recipe: Recipe, depth: int) -> None:
        key = (recipe.name, recipe.directory, *recipe.lines)
        if key in self._visited_recipes:
            return
        self._visited_recipes.add(key)
        self.recipes.append(recipe)
        is_file_target = "/" in recipe.name or "." in recipe.name
        if not is_file_target and hazards.is_hazardous_name(recipe.name):
            self.is_hazardous = True
        if recipe.lines and recipe.lines[0].startswith("#!"):
            self._follow_program(recipe.directory, "\n".join(recipe.lines), depth)
            return
        for line in recipe.lines:
            self._follow_script(recipe.directory, line, depth + 1)

    def _follow_script_file(self, directory: str, invocation: Invocation, depth: int) -> None:
        program = invocation.program
        path = invocation.step.program_path
        if program in _INTERPRETERS or PYTHON_PATTERN.fullmatch(program):
            path = next(iter(get_operands(invocation.argv[1:])), "")
        elif "/" not in path:
            return
        name = get_basename(path)
        stem = name.partition(".")[0]
        script_path = self._find_script(directory, path)
        if not script_path:
            self.is_hazardous |= hazards.is_hazardous_name(stem) or is_formatter((stem,))
            return
        text = self._files.read_text(script_path)
        if name.endswith(".sh") or program in SHELLS or _SHELL_SHEBANG.match(text):
            self.is_hazardous |= script_path in self._files.skip_reasons
            self._follow_script(directory, text, depth + 1)
        else:
            self.is_hazardous |= is_formatter((stem, *invocation.argv[1:])) or bool(_EMBEDDED_COMMAND.search(text))
        self.is_hazardous |= hazards.is_hazardous_name(stem)

    def _find_script(self, directory: str, path: str) -> str:
        if MARKER not in path:
            return self._files.find_file("", self._files.to_relative(str(self._files.root / directory / path)))
        # As in "$(dirname "$0")/upload.sh".
        suffix = "/" + posixpath.normpath(path.rpartition(MARKER)[2]).lstrip("./")
        return min((candidate for candidate in self._files.paths if f"/{candidate}".endswith(suffix)), default="")

    def _follow_program(self, directory: str, text: str, depth: int) -> None:
        if _SHELL_SHEBANG.match(text):
            self._follow_script(directory, text, depth + 1)
        elif _EMBEDDED_COMMAND.search(text):
            self.is_hazardous = True

    def _is_fixing_ruff(self, directory: str, argv: Words) -> bool:
        if argv[0] != "ruff" or "format" in argv or "--no-fix" in argv or "--diff" in argv:
            return False
        return python_tools.is_ruff_fix_enabled(self._files, directory)

    def _rewrites_project_file(self, invocation: Invocation) -> bool:
        for change in invocation.file_changes:
            for absolute_path in filter(None, (change.path, change.source)):
                if not Path(absolute_path).is_relative_to(self._files.root):
                    continue
                path = self._files.to_relative(absolute_path)
                if match_task_names(path, self._files.list_paths(join_path(posixpath.dirname(path), ""))):
                    return True
                if change.kind != "write" and path in self._files.names_by_directory:
                    return True
        return False
