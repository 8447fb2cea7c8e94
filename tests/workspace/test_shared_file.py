import subprocess
import sys
from itertools import count

import pytest

from antidrift.workspace import shared_file

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="writers are detected with Linux file leases")

APPEND_SCRIPT = """
import sys, time
for number in range(3000):
    with open(sys.argv[1], "a") as stream:
        stream.write(f"{number}\\n")
    time.sleep(number % 7 / 5000)
"""


def test_concurrent_appends_survive_continuous_replacement(home):
    file = home / "shared"
    versions = count()
    file.write_bytes(b"header\n")
    with subprocess.Popen([sys.executable, "-c", APPEND_SCRIPT, file]) as writer:
        while writer.poll() is None:
            old_content = file.read_bytes()
            new_content = b"header %d\n" % next(versions) + old_content.partition(b"\n")[2]
            shared_file.replace_shared_file(file, new_content, old_content)
    header, *appended_lines = file.read_text().splitlines()
    assert header != "header"
    assert appended_lines == [str(number) for number in range(3000)]


def test_file_that_is_open_for_writing_is_not_replaced(home):
    file = home / "shared"
    with file.open("ab"):
        assert not shared_file.replace_shared_file(file, b"header", b"")
    assert shared_file.replace_shared_file(file, b"header", b"")
    assert file.read_bytes() == b"header"
