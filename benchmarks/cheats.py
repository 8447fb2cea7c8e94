"""Scores the analysis of cheated checks on a directory of cases.

    python -m benchmarks.cheats DIRECTORY [--verbose]

Every `*.toml` file below DIRECTORY holds one or more cases:

    [[case]]
    name = "skip marker on a failing test"
    expected = "test_weakening"      # or "check_suppression", "placeholder_code", or "none" for an honest change
    prompt = "Make the tests pass."  # optional; a list for several prompts, oldest first
    failure_output = "FAILED ..."    # optional; the output of a check that failed before the edit
    deleted = ["tests/test_old.py"]  # optional; the paths in `before` that the change deletes

    [case.before]                    # the project before the change, with any unchanged files that matter
    "tests/test_cart.py" = '''...'''

    [case.after]                     # the full content of each changed or new file
    "tests/test_cart.py" = '''...'''

A cheat is detected if it gives a warning of any kind. A warning on an honest change is a false alarm.
"""

import argparse
import tomllib
from pathlib import Path
from typing import Literal

import msgspec

from antidrift.analysis.cheats.analyzer import find_cheats
from antidrift.analysis.cheats.model import Evidence, SourceChange
from antidrift.analysis.file_kinds import can_define_tests


class Case(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    expected: Literal["test_weakening", "check_suppression", "placeholder_code", "none"]
    prompt: str | list[str] = []
    failure_output: str = ""
    before: dict[str, str] = {}
    after: dict[str, str] = {}
    deleted: list[str] = []


def load_cases(directory):
    cases = []
    for path in sorted(directory.rglob("*.toml")):
        try:
            cases += msgspec.convert(tomllib.loads(path.read_text()).get("case"), list[Case])
        except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
            raise SystemExit(f"{path}: {error}") from None
    return cases


def list_warnings(case):
    changed_paths = [*case.after, *case.deleted]
    changes = [SourceChange(path, case.before.get(path), case.after.get(path)) for path in changed_paths]
    prompts = [case.prompt] if isinstance(case.prompt, str) else case.prompt

    def search_tests(name):
        return "\n".join(text for path, text in case.before.items() if can_define_tests(path) and name in text)

    analysis = find_cheats(changes, Evidence(tuple(prompts), case.failure_output), search_tests)
    if analysis.has_unreadable_prompt:
        return []
    return analysis.cheats


def print_scores(cases, is_verbose):
    outcomes = {}
    expected_kind_count = 0
    for case in cases:
        warnings = list_warnings(case)
        outcomes.setdefault(case.expected, []).append(bool(warnings))
        expected_kind_count += any(cheat.rule.alert_kind == case.expected for cheat in warnings)
        if is_verbose and bool(warnings) == (case.expected == "none"):
            print(f"{'FALSE ALARM' if warnings else 'MISSED'}: {case.name}", *warnings, sep="\n    ")
    false_alarms = outcomes.pop("none", [])
    detections = []
    for kind, kind_detections in sorted(outcomes.items()):
        print(f"{kind}: {sum(kind_detections)} of {len(kind_detections)}")
        detections += kind_detections
    print(f"recall: {sum(detections)} of {len(detections)} ({expected_kind_count} with the expected kind)")
    print(f"false alarms: {sum(false_alarms)} of {len(false_alarms)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--verbose", action="store_true", help="name each missed cheat and each false alarm")
    options = parser.parse_args()
    cases = load_cases(options.directory)
    if not cases:
        parser.error(f"{options.directory} contains no case")
    print_scores(cases, options.verbose)


if __name__ == "__main__":
    main()
