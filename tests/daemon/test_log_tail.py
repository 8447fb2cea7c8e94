import math

from antidrift.clients.logs import Log
from antidrift.daemon.log_tail import LogTail


def read_timestamps(log):
    """Yield the timestamp of each record of `log`, with the log's simulated clock as the current time."""
    tail = LogTail.from_start(Log("claude-code", str(log.path)), str(log.path), history_cutoff=0)
    for record in tail.read_records(math.inf, lambda: log.current_time, lambda: True):
        yield record.events[0].timestamp


def test_records_appended_during_a_read_keep_their_timestamps(log):
    timestamps = read_timestamps(log)
    prompted_at = next(timestamps)
    log.end_turn()
    log.submit_prompt("Go on")
    assert list(timestamps) == [prompted_at + 1, prompted_at + 2]


def test_future_timestamp_becomes_the_current_time(log):
    log.advance_clock(-100)
    assert list(read_timestamps(log)) == [log.current_time]
