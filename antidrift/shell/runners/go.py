"""Runners for Go."""

from antidrift.shell.runners.base import POSITIVE_INTEGER, Runner

_GO_ERROR = r"(?:vet: )?[^\s:]+\.go:\d++:\d++: .+"

RUNNERS = (
    Runner(
        "go test, gotestsum",
        "test",
        failure_pattern=rf"FAIL(?:$|\t)| *--- FAIL: |panic: |{_GO_ERROR}|DONE \d+ tests.*, \d+ (?:failure|error)",
        success_pattern=r"ok  ?\s+\S+\s|PASS$|DONE \d+ tests",
        problem_pattern=rf" *--- FAIL: (\S+)|({_GO_ERROR})",
        selector_options="-run -skip --run",
        selector_flags="-short",
        value_options="-count -timeout -tags -p -parallel -coverprofile -covermode -coverpkg -bench -benchtime -cpu"
        " -o -C"
        " -ldflags -gcflags -overlay -fuzz -fuzztime -mod -shuffle -cpuprofile -memprofile --format",
    ),
    Runner(
        "go build, go install", "build", failure_pattern=_GO_ERROR, problem_pattern=_GO_ERROR, is_silent_on_success=True
    ),
    Runner(
        "go vet, staticcheck", "lint", failure_pattern=_GO_ERROR, problem_pattern=_GO_ERROR, is_silent_on_success=True
    ),
    Runner("gofmt, gofumpt, goimports", "lint", failure_pattern=_GO_ERROR, problem_pattern=_GO_ERROR),
    Runner(
        "golangci-lint, golangci-lint run",
        "lint",
        failure_pattern=rf"{POSITIVE_INTEGER} issues?:$|{_GO_ERROR}|level=error ",
        success_pattern=r"0 issues\.",
        problem_pattern=_GO_ERROR,
        count_pattern=r"(\d+) issues?:$",
        is_silent_on_success=True,
    ),
)
