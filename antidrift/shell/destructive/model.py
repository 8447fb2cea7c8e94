"""The operations that can destroy content. What one destroys depends on the repository, which `tree.at_risk` reads."""

from msgspec import Struct

from antidrift.shell.model import Words


class Operation(Struct, kw_only=True):
    paths: Words = ()  # relative to `directory`; globs are not expanded
    listing: Words = ()  # a `find` or `git ls-files` command that prints further paths, each followed by NUL
    directory: str = ""
    fallback_directory: str = ""  # the working directory if the preceding `cd` fails and the line continues
    is_certain: bool = True  # False if `paths` is only an upper bound, or the operation may not run
    has_unknown_target: bool = False  # `paths` replaces a word whose value is only known at run time
    is_in_submodules: bool = False  # it runs in each submodule of `directory`
    saved_kinds: frozenset[str] = frozenset()  # the kinds of content that an earlier git command may have saved
    copied_paths: Words = ()  # the absolute paths that an earlier command of the line copies or moves elsewhere


class Remove(Operation, kw_only=True):
    is_recursive: bool = True
    is_tracked_only: bool = False  # `git rm`


class Overwrite(Operation, kw_only=True):
    text: str | None = None  # the new content, if the line contains it; "" for a truncation
    source: str = ""  # the file or directory that is copied or moved to `paths`, or into it if it is a directory
    is_ignored_only: bool = False  # the file is at risk only if git ignores it


class Discard(Operation, kw_only=True):
    """Git replaces the files that match the pathspecs in `paths`."""

    revision: str = ""  # the source of the new content; empty for the index
    may_start_with_revision: bool = False  # `paths[0]` is the revision if it names one
    writes_index: bool = False
    is_overlay: bool = False  # files that `revision` does not contain are retained
    moves_head: bool = False
    recurses_into_submodules: bool = False


class Clean(Operation, kw_only=True):
    options: Words = ()  # the options of `git clean` that select files


class DropStash(Operation, kw_only=True):
    reference: str = ""  # empty for all stashes


class DeleteBranches(Operation, kw_only=True):
    names: Words = ()  # empty for any branch
    new_revision: str = ""  # set if the branch is reset rather than deleted


class RemoveWorktree(Operation, kw_only=True):
    is_forced: bool = False  # otherwise git only deletes a worktree whose sole uncommitted files are ignored
    deletes_branch: bool = False


class RunScript(Operation, kw_only=True):
    """Runs the shell script at `paths[0]`, or the entry `target` of that package.json or Makefile."""

    target: str = ""
