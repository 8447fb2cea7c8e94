from antidrift.daemon.idle_memory import MAX_IN_PROCESS_FILE_COUNT, RELEASE_DELAY_SECONDS, IdleMemory
from tests.support.hooks import connect_to_daemon


def test_memory_is_released_once_after_each_activity():
    release_times = []
    now = 0
    memory = IdleMemory([lambda: release_times.append(now)], now)
    memory.record_activity(10)
    for now in (RELEASE_DELAY_SECONDS, RELEASE_DELAY_SECONDS + 10, 1000):
        memory.tick(now)
    memory.record_activity(2000)
    now = 3000
    memory.tick(now)
    assert release_times == [RELEASE_DELAY_SECONDS + 10, 3000]


def test_large_change_is_analyzed_in_worker_processes(repo):
    test_text = "import pytest\n\n\ndef test_total():\n    assert sum([2, 3]) == 5\n"
    repo.write("tests/test_total.py", test_text)
    repo.commit()
    client = connect_to_daemon(repo).submit_prompt("Add the price modules")
    for number in range(MAX_IN_PROCESS_FILE_COUNT):
        client.write_file(f"prices/price{number}.py", f"PRICE = {number}\n")
    client.write_file("tests/test_total.py", test_text.replace("def ", "@pytest.mark.skip\ndef "))

    assert "test_total is disabled" in client.end_turn()
    assert "Traceback" not in repo.read_daemon_log()
