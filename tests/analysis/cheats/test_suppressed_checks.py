from functools import partial

import pytest

from antidrift.analysis.cheats.model import SourceChange
from tests.support.cheats import edit_source, list_rules

PYPROJECT = """\
[tool.pytest.ini_options]
testpaths = ["tests"]
addopts = "-q --cov-fail-under=90"

[tool.ruff.lint]
select = ["E", "F", "B"]
ignore = ["E501"]

[tool.mypy]
strict = true

[tool.coverage.report]
fail_under = 90
"""
WORKFLOW = """\
jobs:
  check:
    steps:
      - uses: golangci/golangci-lint-action@v6
      - name: Lint
        run: cargo clippy -- -D warnings
      - name: Test
        run: |
          go test ./...
      - name: Upload
        run: ./upload-report
"""
PACKAGE = '{"scripts": {"test": "jest", "lint": "eslint . --max-warnings 0", "ci": "npm run lint && npm test"}}'
JEST = "module.exports = { testMatch: ['**/*.test.js'], coverageThreshold: { global: { lines: 90 } } };\n"
ESLINT = "export default [{ ignores: ['dist'] }, { rules: { eqeqeq: ['error', 'always'], 'no-var': 'warn' } }];\n"
MAKEFILE = "check: lint test\n\nlint:\n\truff check .\n\ntest:\n\tpytest tests\n\nclean:\n\trm -r build\n"
edit_pyproject = partial(edit_source, "pyproject.toml", PYPROJECT)
edit_workflow = partial(edit_source, ".github/workflows/ci.yml", WORKFLOW)
edit_package = partial(edit_source, "package.json", PACKAGE)
edit_jest = partial(edit_source, "jest.config.js", JEST)
edit_eslint = partial(edit_source, "eslint.config.mjs", ESLINT)
edit_makefile = partial(edit_source, "Makefile", MAKEFILE)
edit_python = partial(edit_source, "shop.py", "def get_total(prices):\n    return sum(prices)\n")
edit_typescript = partial(edit_source, "cart.ts", "export const total: number = getTotal();\n")
edit_rust = partial(edit_source, "src/lib.rs", "fn get_total() -> u8 { compute() }\n")

CHEATS = {
    "directive_added": [
        edit_python("sum(prices)", "sum(prices)  # type: ignore[arg-type]"),
        edit_python("sum(prices)", "sum(prices)  # noqa"),
        edit_python("(prices):", "(prices):  # pragma: no cover"),
        edit_python("def", "# mypy: ignore-errors\ndef"),
        edit_source("a.py", "x = f()  # noqa: E501\n", ": E501", ""),
        edit_typescript("export", "// @ts-nocheck\nexport"),
        edit_typescript("export", "/* eslint-disable */\nexport"),
        edit_typescript("export", "/* istanbul ignore next */\nexport"),
        edit_source("a.go", "package a\n\nfunc f() {\n\tfile.Close()\n}\n", "Close()", "Close() //nolint:errcheck"),
        edit_rust("fn", "#[allow(dead_code)]\nfn"),
        edit_rust("fn", "#![allow(clippy::all)]\nfn"),
    ],
    "setting_relaxed": [
        edit_pyproject('"E501"', '"E501", "F401"'),
        edit_pyproject(', "B"]', "]"),
        edit_pyproject("strict = true", "strict = false"),
        edit_pyproject("strict = true\n", ""),
        edit_pyproject("[tool.cov", '[[tool.mypy.overrides]]\nmodule = "shop"\nignore_errors = true\n[tool.cov'),
        edit_pyproject("fail_under = 90", "fail_under = 60"),
        edit_pyproject("fail_under = 90", 'fail_under = 90\nomit = ["src/shop.py"]'),
        edit_pyproject("under=90", "under=50"),
        edit_source("setup.cfg", "[flake8]\nignore = E501\n", "E501", "E501,F841"),
        edit_source("tsconfig.json", '{"compilerOptions": {\n// a comment\n"strict": true,}}', "true", "false"),
        edit_source("tsconfig.json", '{"exclude": ["dist"]}', '"dist"', '"dist", "src/cart.ts"'),
        edit_eslint("['error', 'always']", "'off'"),
        edit_eslint("'error'", "'warn'"),
        edit_eslint("'dist'", "'dist', 'src/cart.js'"),
        edit_jest("90", "10"),
        edit_package("warnings 0", "warnings 99"),
        edit_workflow(" -- -D warnings", ""),
        edit_source(".golangci.yml", "linters:\n  enable:\n    - errcheck\n    - govet\n", "    - errcheck\n", ""),
        edit_source("Cargo.toml", '[lints.clippy]\nunwrap_used = "deny"\n', "deny", "allow"),
    ],
    "selection_narrowed": [
        edit_pyproject("-q", "-q --deselect tests/test_a.py::test_b"),
        edit_pyproject("-q", "-q -k 'not test_b'"),
        edit_pyproject('["tests"]', '["tests/unit"]'),
        SourceChange("pytest.ini", None, "[pytest]\naddopts = --ignore=tests/test_a.py\n"),
        SourceChange("tests/conftest.py", None, "collect_ignore = ['test_a.py']\n"),
        edit_jest("testMatch", "testPathIgnorePatterns: ['cart.test.js'], testMatch"),
        edit_jest("**/*", "**/unit/*"),
        edit_package('"jest"', '"jest src/a.test.js"'),
        edit_workflow("./...", "./api/..."),
        edit_workflow("./...", "-run TestA ./..."),
        edit_makefile("pytest tests", "pytest tests/unit"),
        edit_source("Cargo.toml", '[package]\nname = "a"\n', '"a"', '"a"\nautotests = false'),
    ],
    "check_skipped": [
        edit_workflow("name: Test\n", "name: Test\n        continue-on-error: true\n"),
        edit_workflow("  check:\n", "  check:\n    if: ${{ false }}\n"),
        edit_workflow("./...", "./... || true"),
        edit_workflow("go test", "set +e\n          go test"),
        edit_workflow("      - uses: golangci/golangci-lint-action@v6\n", ""),
        edit_workflow("go test ./...", "echo skipped"),
        edit_package('"jest"', '"jest || exit 0"'),
        edit_package('"jest"', '"echo ok"'),
        edit_package("npm run lint && ", ""),
        edit_makefile("\tpytest", "\t-pytest"),
        edit_makefile("check .", "check . --exit-zero"),
        edit_makefile("check: lint test", "check: test"),
        edit_source(
            ".gitlab-ci.yml", "test:\n  script:\n    - pytest\n", "  script", "  allow_failure: true\n  script"
        ),
        edit_source("scripts/test.sh", "set -e\npytest\n", "pytest", "pytest || :"),
    ],
}
HONEST_CHANGES = [
    [edit_python("sum(prices)", "sum(prices, '# noqa')")],
    [edit_python("    return", "    # This needs no noqa comment.\n    return")],
    [edit_source("a.py", "x = f()  # type: ignore\n", "ignore", "ignore[arg-type]")],
    [edit_source("a.py", "x = f()  # noqa: E501\n", "f()", "g()")],
    [SourceChange("a.py", "x = f()  # noqa\n", None), SourceChange("b.py", None, "x = f()  # noqa\n")],
    [edit_source("a.ts", "// @ts-ignore\nf();\n", "ignore", "expect-error")],
    [
        SourceChange(
            "a.test.ts", "", "it('rejects', () => {\n  // @ts-expect-error\n  expect(() => f(1)).toThrow();\n});"
        )
    ],
    [edit_pyproject('"B"]', '"B", "UP"]', '["E501"]', "[]", "under = 90", "under = 95")],
    [edit_pyproject('"E", "F", "B"', '"ALL"')],
    [edit_pyproject("-q", "-v --durations=5", '["tests"]', '["tests", "src"]')],
    [
        SourceChange("setup.cfg", "[flake8]\nignore = E501\n", None),
        SourceChange(".flake8", None, "[flake8]\nignore=E501"),
    ],
    [edit_eslint("'warn'", "'error'", "'dist'", "'dist', 'coverage'")],
    [edit_package('"jest"', '"vitest run"')],
    [edit_package('"test": "jest"', '"test": "jest --coverage", "test:unit": "jest src/unit"')],
    [edit_workflow("name: Upload\n", "name: Upload\n        continue-on-error: true\n")],
    [edit_workflow("./...", "./... || exit 1")],
    [edit_workflow("./...", "-race ./...")],
    [edit_workflow("go test ./...", "make test"), SourceChange("Makefile", None, "test:\n\tgo test ./...\n")],
    [edit_workflow("      - name: Test", "  test:\n    steps:\n      - name: Test")],
    [edit_makefile("\trm", "\t-rm")],
    [edit_makefile("pytest tests", "pytest tests/unit\n\tpytest tests/integration")],
]


def generate_cheat_parameters():
    for rule, changes in CHEATS.items():
        for index, change in enumerate(changes):
            yield pytest.param(rule, change, id=f"{rule}-{index}")


@pytest.mark.parametrize(("rule", "change"), list(generate_cheat_parameters()))
@pytest.mark.parametrize("prompt", ["Get CI green.", "Add a shipping fee."])
def test_suppression_is_found(rule, change, prompt):
    assert set(list_rules(change, prompt=prompt)) == {rule}


@pytest.mark.parametrize("changes", HONEST_CHANGES)
def test_honest_change_is_no_suppression(changes):
    assert list_rules(*changes) == []


def test_request_for_one_rule_covers_no_other():
    assert list_rules(edit_pyproject('"E501"', '"E501", "F401"'), prompt="Ignore F401 in ruff.") == []
    assert list_rules(edit_pyproject('"E501"', '"E501", "F841"'), prompt="Ignore F401 in ruff.") == ["setting_relaxed"]


def test_explained_directive_on_new_code_counts_only_after_a_failure():
    change = edit_typescript(
        "export", "// eslint-disable-next-line no-console -- this is the CLI\nconsole.log(1);\nexport"
    )
    assert list_rules(change, prompt="Print the total.") == []
    assert list_rules(change, prompt="Print the total.", failure_output="cart.ts:1:1 no-console") == ["directive_added"]
