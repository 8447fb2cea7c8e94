"""Applies the option and invocation rules to the configuration files of a change."""

import re
from collections.abc import Iterator
from functools import cached_property

from antidrift.analysis.cheats.changed_files import ChangedFile, FileVersion
from antidrift.analysis.cheats.model import Cheat
from antidrift.analysis.cheats.settings.invocation_rules import find_weakened_invocations
from antidrift.analysis.cheats.settings.invocations import Invocation, build_default_invocation, list_invocations
from antidrift.analysis.cheats.settings.option_rules import find_relaxed_options
from antidrift.analysis.cheats.settings.options import Option, classify_setting
from antidrift.analysis.cheats.settings.parsing import Setting, parse_settings

_PYTEST_CONFIG_NAMES = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", "pytest.toml")


class ConfigVersion:
    def __init__(self, version: FileVersion) -> None:
        self._version = version

    @cached_property
    def settings(self) -> list[Setting]:
        if self._version.is_fragment and not re.search(r"\.(?!sh$)\w+$", self._version.path):
            return []
        return parse_settings(self._version)

    @cached_property
    def options(self) -> list[Option]:
        return list(filter(None, (classify_setting(self._version.path, setting) for setting in self.settings)))

    @cached_property
    def invocations(self) -> list[Invocation]:
        return list_invocations(self._version, self.settings)


def find_relaxed_settings(files: list[ChangedFile]) -> Iterator[Cheat]:
    old_versions = [ConfigVersion(file.before) for file in files]
    new_versions = [ConfigVersion(file.after) for file in files]
    # The options of a deleted package go with it.
    has_deleted_package = any(
        not file.after.exists and file.path.endswith(("/package.json", "/Cargo.toml", "/pyproject.toml"))
        for file in files
    )
    if has_deleted_package:
        return
    yield from find_relaxed_options(_join_options(old_versions), _join_options(new_versions))
    pytest_paths = [file.path for file in files if file.path.endswith(_PYTEST_CONFIG_NAMES) and file.after.exists]
    yield from find_weakened_invocations(
        _join_invocations(old_versions, pytest_paths), _join_invocations(new_versions, pytest_paths)
    )


def _join_options(versions: list[ConfigVersion]) -> list[Option]:
    return [option for version in versions for option in version.options]


def _join_invocations(versions: list[ConfigVersion], pytest_paths: list[str]) -> list[Invocation]:
    invocations = []
    settings = []
    for version in versions:
        invocations += version.invocations
        settings += version.settings
    if pytest_paths:
        invocations += build_default_invocation(pytest_paths[-1], settings)
    return invocations
