"""The text of `antidrift status`."""

import pytest

from antidrift.cli.status import _describe_logs


@pytest.mark.parametrize(
    ("hooks_fired", "expected"),
    [
        ([], "No agent log seen yet, so failures cannot be seen"),
        (["cursor"], "Receiving the hooks of cursor; no agent log seen yet"),
    ],
)
def test_missing_log_hides_failures_only_without_hooks(hooks_fired, expected):
    assert _describe_logs({"sources": [], "hooks_fired": hooks_fired}) == expected
