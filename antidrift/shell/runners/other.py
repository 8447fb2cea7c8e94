"""Task runners, build tools, and runners for the remaining languages."""

from antidrift.shell.runners.base import POSITIVE_INTEGER, SOURCE_LOCATION, Runner

_COMPILER_ERROR = rf"{SOURCE_LOCATION}: (?:fatal )?error: .+"
TASK_FAILURE_PATTERN = (
    r'error: (?:script "\S+" exited with|Recipe `\S+` failed)|npm (?:ERR!|error) (?:code ELIFECYCLE|Lifecycle script)'
    r"|\W{0,2}ELIFECYCLE\W|error Command failed with exit code|(?:\[\S+\] |mise )?ERROR task failed"
    r"|task: Failed to run task|\W{0,2}ERROR\W+run failed: command"
)

RUNNERS = (
    Runner("", "", failure_pattern=TASK_FAILURE_PATTERN),  # the final message of any task runner
    Runner(
        "make, gmake",
        "build",
        failure_pattern=r"g?make(?:\[\d+\])?: \*\*\* (?!.*\(ignored\))",
        problem_pattern=_COMPILER_ERROR,
        value_options="-C -f -I -o -W",
        is_delegating=True,
    ),
    Runner(
        "gcc, g++, cc, c++, clang, clang++, javac, cmake --build, ninja, swift build, xcodebuild",
        "build",
        failure_pattern=rf"{_COMPILER_ERROR}|ninja: build stopped|collect2: error|\*\* (?:BUILD|TEST) FAILED",
        success_pattern=r"Build complete!|\*\* (?:BUILD|TEST) SUCCEEDED",
        problem_pattern=_COMPILER_ERROR,
        is_silent_on_success=True,
    ),
    Runner(
        "ctest",
        "test",
        failure_pattern=rf"\d+% tests passed, {POSITIVE_INTEGER} tests? failed",
        success_pattern=r"100% tests passed",
        problem_pattern=r"[\t ]++\d+ - (\S+) \(",
        count_pattern=r"\d+% tests passed, (\d+) test",
        selector_options="-R -E -L",
        value_options="-j --test-dir",
    ),
    Runner(
        "swift test",
        "test",
        failure_pattern=rf"Test Suite .+ failed at|✘ Test run|{_COMPILER_ERROR}",
        success_pattern=r"Test Suite .+ passed at|✔ Test run",
        problem_pattern=_COMPILER_ERROR,
        selector_options="--filter --skip",
    ),
    Runner(
        "gradle, gradlew",
        "build",
        failure_pattern=r"BUILD FAILED|FAILURE: Build |> Task \S+ FAILED",
        success_pattern=r"BUILD SUCCESSFUL",
        problem_pattern=rf"(\S+ > .+) FAILED$|(e: .+|{_COMPILER_ERROR})",
        count_pattern=r"\d+ tests? completed, (\d+) failed",
        selector_options="--tests -x --exclude-task",
        value_options="-p --project-dir --console",
    ),
    Runner(
        "mvn, mvnw",
        "build",
        failure_pattern=r"\[INFO\] BUILD FAILURE"
        r"|\[ERROR\] (?:Failed to execute goal|Tests run:|COMPILATION ERROR|.+\[Help 1\])",
        success_pattern=r"\[INFO\] BUILD SUCCESS",
        problem_pattern=r"\[ERROR\] (?:  (\w+\.\w+\S* .+)|(\S+:\[\d+,\d+\] .+))",
        count_pattern=r"\[ERROR\] Tests run: \d+, Failures: (\d+), Errors: (\d+), Skipped: \d+$",
        selector_options="-Dtest -Dit.test -Dgroups -DexcludedGroups -pl",
        selector_flags="-DskipTests -Dmaven.test.skip",
        value_options="-f -P -s -T",
        is_silent_on_success=True,
    ),
    Runner(
        "dotnet test",
        "test",
        failure_pattern=r"Failed! +- |Test Run Failed|Test summary: total: \d+, failed: [1-9]|Build FAILED"
        r"|.{1,300}: error [A-Z]+\d+: ",
        success_pattern=r"Passed! +- |Test Run Successful|Test summary: total: \d+, failed: 0",
        problem_pattern=r" +Failed (\S+) \[|(.{1,300}: error [A-Z]+\d+: [^\[\n]+)",
        count_pattern=r"Failed! +- Failed: +(\d+)",
        selector_options="--filter",
        value_options="-c --configuration -f --framework -l --logger -v --verbosity",
    ),
    Runner(
        "dotnet build",
        "build",
        failure_pattern=r"Build (?:FAILED|failed with)|.{1,300}: error [A-Z]+\d+: ",
        success_pattern=r"Build succeeded",
        problem_pattern=r".{1,300}: error [A-Z]+\d+: [^\[\n]+",
        count_pattern=r" +(\d+) Error\(s\)",
    ),
    Runner(
        "rspec",
        "test",
        failure_pattern=rf"\d+ examples?, (?:{POSITIVE_INTEGER} failures?|.+ errors? occurred)|rspec \./\S+ # ",
        success_pattern=r"\d+ examples?, 0 failures",
        problem_pattern=r"rspec (\S+ # .+)",
        count_pattern=r"\d+ examples?, (\d+) failure",
        selector_options="-e --example -t --tag --exclude-pattern -P",
        selector_flags="--only-failures",
        value_options="-f --format -r --require -I --seed --order",
    ),
    Runner(
        "rails test",
        "test",
        failure_pattern=rf"\d+ runs, \d+ assertions, (?:{POSITIVE_INTEGER} failures|0 failures, [1-9])",
        success_pattern=r"\d+ runs, \d+ assertions, ",
        problem_pattern=r"(?:Failure|Error):\n(\S+#\S+)",
        count_pattern=r"\d+ runs, \d+ assertions, (\d+) failures, (\d+) errors",
        selector_options="-n --name",
    ),
    Runner(
        "rubocop",
        "lint",
        failure_pattern=rf"\d+ files? inspected, {POSITIVE_INTEGER} offenses? detected(?!, \d+ offenses? corrected)",
        success_pattern=r"\d+ files? inspected, no offenses",
        problem_pattern=rf"{SOURCE_LOCATION}: [CWEF]: .+",
        count_pattern=r"\d+ files? inspected, (\d+) offense",
    ),
    Runner(
        "phpunit, pest, artisan test",
        "test",
        failure_pattern=rf"FAILURES!|ERRORS!|PHP (?:Fatal|Parse) error| +Tests: +{POSITIVE_INTEGER} failed",
        success_pattern=r"OK \(\d+ tests?|OK, but | +Tests: +\d+ passed",
        problem_pattern=r"\d+\) (\S+::.+)",
        count_pattern=r"Tests: \d+, Assertions: \d+(?:, Errors: (\d+))?(?:, Failures: (\d+))?",
        selector_options="--filter --group --exclude-group --testsuite",
        value_options="-c --configuration",
    ),
    Runner(
        "phpstan",
        "types",
        failure_pattern=r" \[ERROR\] Found \d+",
        success_pattern=r" \[OK\] No errors",
        count_pattern=r" \[ERROR\] Found (\d+)",
    ),
    Runner(
        "mix test",
        "test",
        failure_pattern=rf"(?:\d+ \w+, )+{POSITIVE_INTEGER} failures?\b",
        success_pattern=r"(?:\d+ \w+, )+0 failures",
        problem_pattern=r" +\d+\) (test .+)",
        selector_options="--only --exclude",
        selector_flags="--failed",
    ),
    Runner(
        "flutter test, dart test",
        "test",
        failure_pattern=r"[\d:]+ \+\d+.{0,20}: Some tests failed",
        success_pattern=r"[\d:]+ \+\d+.{0,20}: All tests passed",
        selector_options="--name --plain-name -t -x",
    ),
    Runner(
        "shellcheck",
        "lint",
        failure_pattern=r"In \S+ line \d+:$",
        problem_pattern=r" +\^[-^]* (SC\d+.+)",
        is_silent_on_success=True,
    ),
)
