import os
import pickle
import signal
import subprocess
import sys

import pytest

from antidrift.util import worker_process
from antidrift.util.worker_process import WorkerError, WorkerProcess


@pytest.fixture
def worker():
    """Its calls pass the cache as the last argument, which `eval` takes as the global variables."""
    worker = WorkerProcess(dict)
    yield worker
    worker.stop()


def test_cache_survives_an_exception_but_not_a_stop(worker):
    pid = worker.call(eval, "(pid := __import__('os').getpid())")
    with pytest.raises(WorkerError, match=r"^ZeroDivisionError"):
        worker.call(eval, "1 / 0")
    assert worker.call(eval, "pid") == pid != os.getpid()

    worker.stop()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
    assert worker.call(eval, "'pid' in globals()") is False


def test_process_is_replaced_after_it_dies(worker):
    with pytest.raises(WorkerError, match="died"):
        worker.call(eval, f"__import__('signal').raise_signal({signal.SIGKILL})")
    assert worker.call(eval, "6 * 7") == 42


def test_process_exits_when_its_parent_closes_the_pipe():
    command = [sys.executable, "-m", worker_process.__name__]
    result = subprocess.run(command, input=pickle.dumps((len, (), dict)), capture_output=True, check=True)
    assert (pickle.loads(result.stdout), result.stderr) == ((0, ""), b"")
