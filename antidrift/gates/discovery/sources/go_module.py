"""The default commands of a Go module."""

from collections.abc import Iterator

from antidrift.gates.discovery.files import ProjectFiles
from antidrift.gates.discovery.model import Candidate

_LINTER_CONFIGS = (".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json")


def find_candidates(files: ProjectFiles, directory: str) -> Iterator[Candidate]:
    path = files.find_file(directory, "go.mod")
    if not path:
        return
    if _is_single_executable(files, directory):  # `go build` would write it to the work tree
        yield Candidate("build", "go build -o /dev/null ./...", path)
    else:
        yield Candidate("build", "go build ./...", path)
    linter_config = files.find_file(directory, *_LINTER_CONFIGS)
    if linter_config and "fix: true" not in files.read_text(linter_config):
        yield Candidate("lint", "golangci-lint run", linter_config)
    yield Candidate("lint", "go vet ./...", path)
    yield Candidate("test", "go test ./...", path)


def _is_single_executable(files: ProjectFiles, directory: str) -> bool:
    prefix = f"{directory}/".lstrip("/")
    paths = [path for path in files.paths if path.startswith(prefix) and path.endswith(".go")]
    if len({path.rpartition("/")[0] for path in paths}) != 1:
        return False
    return "package main" in files.read_text(min(paths))
