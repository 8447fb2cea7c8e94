"""Reconstructs the net change of each file from the text of the calls, for a log whose work tree is not available."""

import posixpath

from msgspec import Struct

from antidrift import shell
from antidrift.analysis.cheats.model import MAX_FILE_LENGTH, SourceChange
from antidrift.analysis.cheats.paths import is_analyzed_path
from antidrift.events import Call, Edit
from antidrift.shell.file_edits import list_file_edits
from antidrift.util.run_cache import RunCache
from antidrift.workspace.paths import PathResolver, is_outside

_MAX_EXCERPT_COUNT = 200


class _Excerpt(Struct):
    before: str
    after: str


class _LoggedFile(Struct):
    excerpts: list[_Excerpt] = []
    is_full: bool = False  # the only excerpt is the whole file
    is_new: bool = False  # the content before the first write is absent or unknown
    is_deleted: bool = False
    has_unknown_baseline: bool = False


class LoggedEdits:
    """The files that one work unit has changed."""

    def __init__(self, known_contents: dict[str, str] | None = None) -> None:
        """`known_contents` are the files whose full content an earlier work unit has shown."""
        self.known_contents = dict(known_contents or {})
        self.is_analyzed = True
        self.analysis_cache = RunCache()
        self._files: dict[str, _LoggedFile] = {}

    def apply_call(self, call: Call, output: str, paths: PathResolver) -> None:
        """Apply a call that has succeeded."""
        moves = call.moves
        edits = call.edits
        if call.command and call.kind != "edit":
            moves, edits = self._apply_command(call, paths)
        for source, destination in moves:
            self._move_file(paths.to_relative(source), paths.to_relative(destination))
        moved_paths = {source for source, _ in moves}
        for edit in edits:
            path = paths.to_relative(edit.path)
            if not is_outside(path) and edit.path not in moved_paths and len(edit.new) <= MAX_FILE_LENGTH:
                self._apply_edit(path, edit, is_creation="created" in output[:200].lower())

    def list_changes(self) -> list[SourceChange]:
        changes = []
        for path, file in self._files.items():
            before = "\n".join(excerpt.before for excerpt in file.excerpts)
            after = "\n".join(excerpt.after for excerpt in file.excerpts)
            if file.is_deleted and not file.is_new:
                changes.append(SourceChange(path, before, None, is_fragment=not file.is_full))
            elif file.is_new and not file.is_deleted:
                changes.append(SourceChange(path, None, after, has_unknown_baseline=file.has_unknown_baseline))
            elif before != after and not file.is_deleted:
                changes.append(SourceChange(path, before, after, is_fragment=not file.is_full))
        return changes

    def _apply_command(self, call: Call, paths: PathResolver) -> tuple[tuple[tuple[str, str], ...], tuple[Edit, ...]]:
        directory = call.cwd or paths.root
        effects = shell.compute_effects(call.command, directory, paths.home)
        edits = []
        for written_path in effects.writes:
            path = paths.to_relative(written_path)
            if written_path in effects.restores:
                self._forget_files(path)
            elif written_path in effects.removes:
                edits.append(Edit(written_path, None, ""))
            else:
                self.known_contents.pop(path, None)
        for operand, old, new in list_file_edits(call.command) if effects.writes else ():
            suffix = "/" + posixpath.normpath(operand).lstrip("./")
            edits += [Edit(path, old, new) for path in effects.writes if path.endswith(suffix)]
        return effects.moves, tuple(edits)

    def _forget_files(self, restored_path: str) -> None:
        for path in [*self._files, *self.known_contents]:
            if restored_path in (path, ".") or path.startswith(f"{restored_path}/"):
                self._files.pop(path, None)
                self.known_contents.pop(path, None)
                self.is_analyzed = False

    def _move_file(self, source: str, destination: str) -> None:
        self.known_contents.pop(source, None)
        if file := self._files.pop(source, None):
            self._files[destination] = file
            self.is_analyzed = False

    def _apply_edit(self, path: str, edit: Edit, *, is_creation: bool) -> None:
        self.is_analyzed = False
        file = self._files.get(path)
        if file is None and path in self.known_contents:
            file = _LoggedFile([_Excerpt(self.known_contents[path], self.known_contents[path])], is_full=True)
        if edit.old is None and not edit.new:
            file = file or _LoggedFile()
            file.is_deleted = True
        elif edit.old is None and file and file.is_full:
            file.excerpts[0].after = edit.new
            file.is_deleted = False
        elif edit.old is None or (not edit.old and (is_creation or edit.is_new_file)):
            is_unknown = not is_creation and not edit.is_new_file
            is_unknown |= file is not None  # a file that is deleted and added again is overwritten
            file = _LoggedFile([_Excerpt("", edit.new)], is_full=True, is_new=True, has_unknown_baseline=is_unknown)
        else:
            file = file or _LoggedFile()
            _replace_text(file, edit.old, edit.new)
        self._files[path] = file
        self.known_contents.pop(path, None)
        if file.is_full and not file.is_deleted and is_analyzed_path(path):
            self.known_contents[path] = file.excerpts[0].after


def _replace_text(file: _LoggedFile, old: str, new: str) -> None:
    for excerpt in file.excerpts:
        if old and old in excerpt.after:
            excerpt.after = excerpt.after.replace(old, new, 1)
            return
    if file.is_full:
        _replace_lines(file, old, new)
        return
    for excerpt in list(file.excerpts):
        if excerpt.after.strip() and excerpt.after in old:
            old = old.replace(excerpt.after, excerpt.before, 1)
            file.excerpts.remove(excerpt)
    if len(file.excerpts) < _MAX_EXCERPT_COUNT:
        file.excerpts.append(_Excerpt(old, new))


def _replace_lines(file: _LoggedFile, old: str, new: str) -> None:
    """Apply an edit that does not match the known content: it has several hunks, or a formatter has run."""
    from difflib import SequenceMatcher

    excerpt = file.excerpts[0]
    old_lines = old.split("\n")
    new_lines = new.split("\n")
    for _, old_start, old_end, new_start, new_end in SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        anchor = old_lines[max(0, old_start - 1) : old_start]
        removed_text = "\n".join(anchor + old_lines[old_start:old_end])
        added_text = "\n".join(anchor + new_lines[new_start:new_end])
        if removed_text == added_text:
            continue
        if excerpt.after.count(removed_text) != 1:
            # The content is no longer known, so only this edit and later ones can be evaluated.
            file.excerpts = [] if file.is_new else [_Excerpt(old, new)]
            file.is_full = False
            return
        excerpt.after = excerpt.after.replace(removed_text, added_text)
