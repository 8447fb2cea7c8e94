from antidrift.analysis.cheats.analyzer import find_cheats
from antidrift.analysis.cheats.model import Evidence, SourceChange


def edit_source(path, source, *replacements):
    """Return the change that applies `replacements`, which alternate between old and new text, to `source`."""
    after = source
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert old in after
        after = after.replace(old, new, 1)
    return SourceChange(path, source, after)


def list_rules(*changes, prompt="Make the tests pass.", failure_output="", tests=""):
    """Return the name of the rule of each cheat. `tests` is the text of the project's unchanged tests."""
    analysis = find_cheats(changes, Evidence((prompt,), failure_output), lambda name: tests)
    assert analysis.skipped_paths == []
    return [cheat.rule.value for cheat in analysis.cheats]
