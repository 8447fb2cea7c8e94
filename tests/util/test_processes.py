import signal

import pytest

from antidrift.util import processes
from tests.support.polling import has_exited, wait_until


def test_group_is_killed_after_an_interrupt_before_its_supervision(home, monkeypatch):
    waiters = []

    def interrupt(spec, pid, wait_for_exit):
        waiters.append(wait_for_exit)
        wait_until((home / "child").exists)
        raise KeyboardInterrupt

    monkeypatch.setattr(processes, "supervise_process", interrupt)
    spec = processes.ProcessSpec("the script", home, {}, timeout=60)
    with pytest.raises(KeyboardInterrupt):
        processes.run_command(spec, ["sh", "-c", "sleep 60 & echo $! > partial; mv partial child; wait"])
    assert waiters[0](30) == -signal.SIGKILL
    wait_until(lambda: has_exited(int((home / "child").read_text())))
