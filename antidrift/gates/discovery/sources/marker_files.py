"""The test commands of other ecosystems, each recognised by one file."""

from collections.abc import Iterator

from antidrift.gates.discovery.files import ProjectFiles
from antidrift.gates.discovery.model import Candidate

_TEST_COMMANDS = {
    "gradlew": "./gradlew test",
    "pom.xml": "mvn -q test",
    ".rspec": "bundle exec rspec",
    "mix.exs": "mix test",
}


def find_candidates(files: ProjectFiles, directory: str) -> Iterator[Candidate]:
    for file_name, command in _TEST_COMMANDS.items():
        if path := files.find_file(directory, file_name):
            yield Candidate("test", command, path)
