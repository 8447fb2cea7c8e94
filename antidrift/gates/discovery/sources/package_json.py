"""The scripts of package.json, and the package managers and script runners that invoke them."""

import shlex
from collections.abc import Iterator
from fnmatch import fnmatchcase

from antidrift.gates.discovery.files import (
    ProjectFiles,
    Table,
    get_table,
    get_text,
    get_texts,
    join_path,
    list_ancestors,
)
from antidrift.gates.discovery.model import Candidate, Recipe
from antidrift.gates.discovery.tasks import match_task_names, propose_tasks
from antidrift.shell.model import Words
from antidrift.shell.options import get_operands, get_option_values, parse_name_set, split_options

PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun", "nub")
_MONOREPO_RUNNERS = ("turbo", "nx", "lerna")
_SCRIPT_RUNNERS = ("run-s", "run-p", "npm-run-all", "npm-run-all2")
PROGRAMS = (*PACKAGE_MANAGERS, *_MONOREPO_RUNNERS, *_SCRIPT_RUNNERS, "concurrently", "conc", "node")

_MANAGERS_BY_FILE = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    ".yarnrc.yml": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}
_DIRECTORY_OPTIONS = ("-C", "--dir", "--prefix", "--cwd")
_FILTER_OPTIONS = ("--filter", "-F", "--workspace", "--scope")
_RECURSIVE_WORDS = parse_name_set("-r --recursive --workspaces -ws --ws workspaces recursive")
_RUN_WORDS = parse_name_set("run run-script workspaces foreach recursive")
_BUILT_IN_COMMANDS = parse_name_set("install i ci add remove update publish pack version exec dlx x audit link")


def find_candidates(files: ProjectFiles, directory: str) -> Iterator[Candidate]:
    if path := files.find_file(directory, "package.json"):
        yield from propose_tasks(
            f"{_find_package_manager(files, directory)} run", files.parse_once(directory, _read_scripts), path
        )


def is_workspace_member(files: ProjectFiles, directory: str) -> bool:
    return any(directory in files.parse_once(ancestor, _list_members) for ancestor in list_ancestors(directory)[1:])


def resolve_recipes(files: ProjectFiles, directory: str, argv: Words) -> list[Recipe] | None:
    program, *args = argv
    if program in PACKAGE_MANAGERS:
        return _resolve_package_manager(files, directory, argv)
    if program == "node":
        return _resolve_scripts(files, [directory], args[1]) if args[:1] == ["--run"] and args[1:] else None
    if program in ("concurrently", "conc"):
        return [Recipe(program, directory, list(map(_expand_shorthand, get_operands(tuple(args)))))]

    directories = [directory]
    names = list(get_operands(tuple(args)))
    if program in _MONOREPO_RUNNERS:
        directories = _list_workspace_directories(files, directory)
        names += ",".join(value for _, value in split_options(tuple(args))[0]).split(",")
        names = _add_turbo_dependencies(files, [name.rpartition("#")[2] for name in names])
    recipes = []
    for name in filter(None, names):
        pattern, *script_args = name.split() or [""]
        recipes += _resolve_scripts(files, directories, pattern, tuple(script_args))
    return recipes or None


def _resolve_package_manager(files: ProjectFiles, directory: str, argv: Words) -> list[Recipe] | None:
    value_options = [*_DIRECTORY_OPTIONS, *_FILTER_OPTIONS]
    if argv[0] == "npm":
        value_options.append("-w")
    options, words = split_options(argv[1:], value_options, stop_at_operand=True)
    has_run_word = False
    while words and words[0] in _RUN_WORDS:
        has_run_word = True
        more_options, words = split_options(words[1:], value_options, stop_at_operand=True)
        options += more_options
    if words[:1] == ("workspace",) and words[1:]:
        return _resolve_package_manager(files, directory, (argv[0], "--filter", *words[1:]))
    if not words or (not has_run_word and (words[0] in _BUILT_IN_COMMANDS or argv[:2] == ("bun", "test"))):
        return None
    if argv[0] == "npm":  # also accepts its options after the script name
        options += split_options(words[1:], value_options)[0]

    directory = join_path(directory, "".join(get_option_values(options, *_DIRECTORY_OPTIONS)))
    directories = [_find_package_directory(files, directory)]
    filters = get_option_values(options, *_FILTER_OPTIONS, "-w" if argv[0] == "npm" else "")
    if filters or not _RECURSIVE_WORDS.isdisjoint(argv):
        directories = _filter_packages(files, _list_workspace_directories(files, directory), filters)
    elif "-w" in argv:
        directories = [""]
    name = "test" if words[0] == "t" else words[0]
    recipes = _resolve_scripts(files, directories, name, tuple(word for word in words[1:] if word != "--"))
    if recipes or argv[0] == "npm" or has_run_word or name == "test":
        return recipes
    return [Recipe("", directory, [shlex.join(words)])]  # an installed tool


def _resolve_scripts(files: ProjectFiles, directories: list[str], pattern: str, args: Words = ()) -> list[Recipe]:
    if len(pattern) > 2 and pattern.startswith("/") and pattern.endswith("/"):  # pnpm accepts a regular expression
        pattern = "*" + pattern.strip("/^$").partition(".")[0].partition("(")[0] + "*"
    recipes = []
    for directory in directories:
        scripts = files.parse_once(directory, _read_scripts)
        for name in match_task_names(pattern, scripts):
            lines = [f"{scripts[name]} {shlex.join(args)}".strip()]
            if scripts[name] == "wireit":
                lines = _list_wireit_lines(get_table(_read_manifest(files, directory), "wireit", name))
            lines += [scripts[hook] for hook in (f"pre{name}", f"post{name}") if hook in scripts]
            recipes.append(Recipe(name, directory, lines))
    return recipes


def _list_wireit_lines(definition: Table) -> list[str]:
    dependencies = [f"npm run {shlex.quote(name)}" for name in get_texts(definition.get("dependencies"))]
    return [*dependencies, get_text(definition.get("command"))]


def _expand_shorthand(command: str) -> str:
    """Return the command line for an argument of `concurrently`, such as `npm:lint`."""
    manager, separator, script = command.partition(":")
    if separator and manager in PACKAGE_MANAGERS:
        return f"{manager} run {shlex.quote(script)}"
    return command


def _add_turbo_dependencies(files: ProjectFiles, names: list[str]) -> list[str]:
    config = files.read_table("turbo.json")
    tasks = get_table(config, "tasks") or get_table(config, "pipeline")
    for name in names:  # grows during the iteration
        for dependency in get_texts(get_table(tasks, name).get("dependsOn")):
            dependency = dependency.removeprefix("^").rpartition("#")[2]
            if dependency not in names:
                names.append(dependency)
    return names


def _filter_packages(files: ProjectFiles, directories: list[str], filters: Words) -> list[str]:
    """Return the `directories` that a filter names, or all of them if a filter has another syntax."""
    selected_directories = []
    for pattern in filters:
        matches = []
        for directory in directories:
            package_name = get_text(_read_manifest(files, directory).get("name"))
            if fnmatchcase(package_name, pattern) or fnmatchcase(directory, pattern.removeprefix("./")):
                matches.append(directory)
        selected_directories += matches or directories
    return selected_directories or directories


def _list_workspace_directories(files: ProjectFiles, directory: str) -> list[str]:
    for ancestor in list_ancestors(directory):
        if members := files.parse_once(ancestor, _list_members):
            return members
    return [directory]


def _list_members(files: ProjectFiles, directory: str) -> list[str]:
    manifest = _read_manifest(files, directory)
    patterns = get_texts(get_table(manifest, "workspaces").get("packages", manifest.get("workspaces")))
    for file_name in ("pnpm-workspace.yaml", "lerna.json"):
        patterns += get_texts(files.read_table(join_path(directory, file_name)).get("packages"))
    members: set[str] = set()
    for pattern in sorted(patterns, key=lambda pattern: pattern.startswith("!")):
        glob = join_path(directory, pattern.removeprefix("!"))
        matches = files.match_directories(glob, "package.json")
        members = members - matches if pattern.startswith("!") else members | matches
    return sorted(members - {directory})


def _find_package_directory(files: ProjectFiles, directory: str) -> str:
    for ancestor in list_ancestors(directory):
        if files.find_file(ancestor, "package.json"):
            return ancestor
    return directory


def _find_package_manager(files: ProjectFiles, directory: str) -> str:
    for ancestor in list_ancestors(directory):
        manifest = _read_manifest(files, ancestor)
        declared_name = get_text(manifest.get("packageManager")).partition("@")[0]
        declared_name = declared_name or get_text(get_table(manifest, "devEngines", "packageManager").get("name"))
        if declared_name in PACKAGE_MANAGERS:
            return declared_name
        for file_name, manager in _MANAGERS_BY_FILE.items():
            if files.exists_on_disk(join_path(ancestor, file_name)):
                return manager
    return "npm"


def _read_manifest(files: ProjectFiles, directory: str) -> Table:
    return files.read_table(join_path(directory, "package.json"))


def _read_scripts(files: ProjectFiles, directory: str) -> dict[str, str]:
    scripts = get_table(_read_manifest(files, directory), "scripts")
    return {name: line for name, line in scripts.items() if isinstance(line, str)}
