"""Plants made-up secrets, and searches files for them."""

import hashlib
from contextlib import suppress


class PlantedSecrets:
    """Each value is short enough that only its label identifies it."""

    def __init__(self):
        self._values_by_name = {}

    def create_value(self, name):
        value = "Zq7" + hashlib.sha256(name.encode()).hexdigest()[:10]
        self._values_by_name[name] = value
        return value

    def find_leaks(self, directory):
        """Return the pairs of a secret's name and the name of a file under `directory` that contains half of it."""
        leaks = set()
        for file, content in read_all_files(directory).items():
            for name, value in self._values_by_name.items():
                if value[:7].encode() in content or value[-8:].encode() in content:
                    leaks.add((name, file.name))
        return leaks


def read_all_files(directory):
    contents = {}
    for file in directory.rglob("*"):
        with suppress(FileNotFoundError):  # a temporary file of the daemon
            if file.is_file():
                contents[file] = file.read_bytes()
    return contents
