"""Scores scope inference on real prompts.

    python benchmarks/scope_prompts.py CLONE=LOG_DIRECTORY... [--show]

Each turn is evaluated twice: unchanged, where any flagged file is a false alarm, and with the edits of a turn from
another session added, which are the files to flag. A skipped evaluation flags nothing, and so lowers recall.
"""

import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, partial

from scope_cases import read_text_at
from scope_turns import Turn, pair_with_unrelated_turns, read_turns_by_clone

from antidrift.scope import Request, ScopeResult
from antidrift.scope.inference import evaluate_scope
from antidrift.scope.repository_index import build_index
from antidrift.tree.git import Git


@dataclass
class Counts:
    turns: int = 0
    false_alarm_turns: int = 0
    skipped_turns: int = 0
    flagged_files: int = 0
    correctly_flagged_files: int = 0
    out_of_scope_files: int = 0


def score_turns(git: Git, turns: list[Turn], counts_by_label: dict[str, Counts], *, show_false_alarms: bool) -> None:
    get_index = cache(partial(build_index, git))
    for turn, unrelated_turns in pair_with_unrelated_turns(turns):
        in_scope_paths = {diff.path for diff in turn.diffs}
        repository = get_index(turn.commit_id)
        read_text = cache(partial(read_text_at, git, turn.commit_id))
        requests = {"full request": turn.request, "prompts alone": Request(turn.request.prompts)}
        for label, request in requests.items():
            counts = counts_by_label[label]
            result = evaluate_scope(request, turn.diffs, repository, git.root, read_text)
            counts.turns += 1
            if result.skip_reason:
                counts.skipped_turns += 1
            if result.unplanned:
                counts.false_alarm_turns += 1
                if show_false_alarms:
                    _print_false_alarm(label, turn, result)

            for unrelated_turn in unrelated_turns:
                result = evaluate_scope(request, turn.diffs + unrelated_turn.diffs, repository, git.root, read_text)
                counts.flagged_files += len(result.unplanned)
                counts.correctly_flagged_files += len(result.unplanned.keys() - in_scope_paths)
                counts.out_of_scope_files += len(unrelated_turn.diffs)


def _print_false_alarm(label: str, turn: Turn, result: ScopeResult) -> None:
    print(f"{turn.log_path.name} ({label}): {turn.request.prompts[-1][:200]!r}")
    print(f"  flagged {list(result.unplanned)}, explained {list(result.explained)}")


def main(arguments: list[str]) -> None:
    counts_by_label: dict[str, Counts] = defaultdict(Counts)
    for git, turns in read_turns_by_clone([argument for argument in arguments if argument != "--show"]):
        score_turns(git, turns, counts_by_label, show_false_alarms="--show" in arguments)
    for label, counts in counts_by_label.items():
        precision = counts.correctly_flagged_files / max(counts.flagged_files, 1)
        recall = counts.correctly_flagged_files / max(counts.out_of_scope_files, 1)
        print(
            f"{label}: {counts.turns} turns, precision {precision:.3f}, recall {recall:.3f}, "
            f"false alarms {counts.false_alarm_turns / counts.turns:.3f}, "
            f"skipped {counts.skipped_turns / counts.turns:.3f}"
        )


if __name__ == "__main__":
    if len(sys.argv) == 1:
        sys.exit(__doc__)
    main(sys.argv[1:])
