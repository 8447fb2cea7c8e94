from antidrift.analysis.sentences import split_at_sentence_ends, split_statements
from antidrift.rules.guards.action_requests import find_action_requests

TEXT = "Edit a.py, e.g. its imports; wait... then run it.  Done?"


def test_abbreviation_ends_no_sentence():
    assert split_at_sentence_ends(TEXT) == ["Edit a.py, e.g. its imports; wait... then run it.", "Done?"]
    assert split_statements(TEXT) == ["Edit a.py, e.g. its imports", "wait..", "then run it", "Done", ""]


def test_prohibition_covers_its_example():
    requests = find_action_requests("Never change the remote, e.g. push.")
    assert "push" in requests.forbidden - requests.requested
