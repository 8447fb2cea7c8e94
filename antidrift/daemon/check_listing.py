"""Lists the project's checks with their acceptance, for `checks`, `init`, `status` and `doctor`."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from antidrift.config import Config, load_config, trust
from antidrift.config.check_trust import Fingerprints, read_accepted_checks
from antidrift.daemon.config_manager import load_active_config
from antidrift.errors import ConfigError
from antidrift.util.checksums import compute_checksum
from antidrift.util.files import write_atomically
from antidrift.util.text import format_count
from antidrift.workspace import CONFIG_PATH, Workspace
from antidrift.workspace.files import get_stat_signature, list_project_paths

_CACHE_FILE = "detected-checks.json"

# The accepted checks by common git directory. Reading them takes one file for each worktree of the repository.
type AcceptanceCache = dict[Path, Fingerprints]
type SkipHandler = Callable[[str, str], None]  # receives a path that discovery did not read, and the reason


class ListedCheck(Struct, kw_only=True):
    name: str
    kind: str
    command: str
    source: str
    directory: str = ""
    accepted: bool = False
    recipe_lines: tuple[str, ...] = ()
    fingerprint: str = ""  # empty for a configured command


class _Summary(Struct):
    """The result of the last discovery, which would double the duration of `status`. It contains no command."""

    input_checksum: int
    accessed_paths: list[str]
    kinds: dict[str, str]  # by fingerprint


def load_effective_config(workspace: Workspace) -> Config:
    """Return the config file's content, unless it has an agent's change that awaits `config accept`."""
    if workspace.pending_config_marker.exists():
        return load_active_config(workspace)
    return load_config(workspace.config_file)


def list_checks(workspace: Workspace, config: Config, on_skip: SkipHandler | None = None) -> list[ListedCheck]:
    """Return the configured commands, then the detected checks that neither those nor the `off` setting replace."""
    untrusted_keys = trust.get_untrusted_keys(workspace, config)
    checks = []
    for kind, command in msgspec.structs.asdict(config.anti_drift.gates.commands).items():
        if command:
            is_accepted = trust.COMMAND_KEY_PREFIX + kind not in untrusted_keys
            checks.append(ListedCheck(name=kind, kind=kind, command=command, source=CONFIG_PATH, accepted=is_accepted))
    accepted_checks = read_accepted_checks(workspace)
    for check in _detect_checks(workspace, list_project_paths(workspace), on_skip):
        if _is_detection_used(config, check.kind):
            check.accepted = check.fingerprint in accepted_checks
            checks.append(check)
    return checks


def count_waiting_checks(workspace: Workspace) -> int:
    """Return the number of detected checks that the user has not accepted."""
    paths = list_project_paths(workspace)
    kinds = _load_summary(workspace, paths)
    if kinds is None:
        kinds = {check.fingerprint: check.kind for check in _detect_checks(workspace, paths)}
    return _count_unaccepted_checks(workspace, kinds, {})


def count_cached_waiting_checks(workspace: Workspace, cache: AcceptanceCache) -> int:
    """Return `count_waiting_checks` for the checks that were last detected, without running git."""
    summary = _read_summary(workspace)
    return _count_unaccepted_checks(workspace, summary.kinds, cache) if summary else 0


def _count_unaccepted_checks(workspace: Workspace, kinds: dict[str, str], cache: AcceptanceCache) -> int:
    if not kinds:
        return 0
    try:
        config = load_effective_config(workspace)
    except ConfigError:  # the caller reports it
        return 0
    if workspace.common_dir not in cache:
        cache[workspace.common_dir] = read_accepted_checks(workspace)
    unaccepted_fingerprints = kinds.keys() - cache[workspace.common_dir].keys()
    return sum(_is_detection_used(config, kinds[fingerprint]) for fingerprint in unaccepted_fingerprints)


def format_waiting_checks(check_count: int) -> str:
    checks = format_count(check_count, "detected check")
    return f"{checks} waiting: review with `antidrift checks`, then run `antidrift checks accept`"


def _is_detection_used(config: Config, kind: str) -> bool:
    settings = config.anti_drift.gates
    return not getattr(settings.commands, kind) and kind not in settings.off


def _detect_checks(workspace: Workspace, paths: list[str], on_skip: SkipHandler | None = None) -> list[ListedCheck]:
    from antidrift.gates.discovery import ProjectFiles, discover_checks

    files = ProjectFiles(workspace.root, paths)
    checks = [msgspec.convert(check, ListedCheck, from_attributes=True) for check in discover_checks(files)]
    if on_skip:
        for path, reason in files.skip_reasons.items():
            on_skip(path, reason)
    accessed_paths = sorted(files.accessed_paths)
    kinds = {check.fingerprint: check.kind for check in checks}
    summary = _Summary(_compute_input_checksum(workspace, paths, accessed_paths), accessed_paths, kinds)
    with suppress(OSError, UnicodeEncodeError):  # the state directory may not exist yet
        write_atomically(workspace.state_directory / _CACHE_FILE, msgspec.json.encode(summary))
    return checks


def _read_summary(workspace: Workspace) -> _Summary | None:
    try:
        return msgspec.json.decode((workspace.state_directory / _CACHE_FILE).read_bytes(), type=_Summary)
    except OSError, msgspec.DecodeError:
        return None


def _load_summary(workspace: Workspace, paths: list[str]) -> dict[str, str] | None:
    summary = _read_summary(workspace)
    if summary is None or summary.input_checksum != _compute_input_checksum(workspace, paths, summary.accessed_paths):
        return None
    return summary.kinds


def _compute_input_checksum(workspace: Workspace, paths: list[str], accessed_paths: list[str]) -> int:
    signatures = [get_stat_signature(workspace.root / path) for path in accessed_paths]
    return compute_checksum(repr([sorted(paths), signatures]))
