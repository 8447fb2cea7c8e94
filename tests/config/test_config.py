from pathlib import Path

import pytest

from antidrift.config import parse_config
from antidrift.errors import ConfigError
from tests.support.replay import parse_config_text


def test_bom_crlf_letter_case_and_external_tables_are_ignored():
    text = '\ufeff[anti_drift]\r\nmode = "Enforce"\r\n\r\n[anti_drift.tiers]\r\nSIMPLE = 0.5\r\n[other]\r\nx = 1'
    assert parse_config_text(text) == parse_config_text(
        '[anti_drift]\nmode = "enforce"\n[anti_drift.tiers]\nsimple = 0.5'
    )


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (b"[anti_drift", "line 1"),
        (b"[anti_drift]\ncheckpoint_intervl = 1", "did you mean checkpoint_interval"),
        (b"[anti_drift]\nerror_cascade_limit = 1", "wrong table"),
        (b"[anti_drift]\nerror_cascade_limt = 1", "did you mean error_cascade_limit"),
        (b"[anti_drift.gates.checks.x]\nzzz = 1", "the keys here are command, callable, phases"),
        (b"[[anti_drift.rules]]\nwhen = { abov = 1 }", "anti_drift.rules[0].when.abov; did you mean above?"),
        (b"[antidrift]\nenabled = false", "did you mean [anti_drift]"),
        (b"[anti_drift]\nenabled = 'yes'", "anti_drift.enabled"),
        (b"[anti_drift.signals]\ntime_overrun_factor = nan", "time_overrun_factor"),
        (b"[anti_drift.signals]\nerror_cascade_limit = 0", "error_cascade_limit"),
        (b"[anti_drift]\nactive_tasks_file = '../x.md'", "inside the work tree"),
        ("[anti_drift]".encode("utf-16"), "UTF-8"),
    ],
)
def test_invalid_config_raises_a_one_line_error(content, expected_message):
    with pytest.raises(ConfigError, match=r"^config\.toml: [^\n]+$") as error_info:
        parse_config(content + b"\n", Path("config.toml"))
    assert expected_message in str(error_info.value)
