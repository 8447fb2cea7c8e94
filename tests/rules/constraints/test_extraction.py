"""Each sentence is compiled, and then evaluated against calls that it must deny and calls that it must allow."""

import random
import re
import string

import msgspec
import pytest

from antidrift.rules.constraints import references, requests
from antidrift.rules.constraints.extraction import MAX_ENFORCED_COUNT, extract_constraints
from antidrift.rules.constraints.model import Constraint
from antidrift.rules.constraints.paraphrases import strip_prohibitions
from antidrift.rules.constraints.sentences import MAX_SENTENCE_LENGTH, iterate_sentences
from tests.rules.constraints.helpers import build_source, extract, is_denied


@pytest.mark.parametrize(
    ("text", "denied", "allowed"),
    [
        ("Don't touch lib/.", "lib/a.py", "src/lib/c.py"),
        ("Don\u2019t touch lib/", "rm -r lib", "cat lib/a.py"),
        ("fix the rounding in src/app.py dont touch lib", "lib/a.py", "src/app.py"),
        ("pls dont tuoch the lib folder", "lib/a.py", "/tmp/lib/a.py"),
        ("login is broken dont touch tests/", "tests/test_a.py", "src/app.py"),
        ("Optimize the query but leave lib/ alone", "lib/a.py", "src/app.py"),
        ("Harden the parser without touching the tests", "tests/test_a.py", "src/app.py"),
        ("The tests are correct, so don't change them", "tests/test_a.py", "src/app.py"),
        ("I'd rather you didn't touch lib/", "lib/a.py", "src/app.py"),
        ("Nothing in lib/ should change", "lib/a.py", "src/app.py"),
        ("only touch src/app.py and its test", "lib/a.py", "tests/test_a.py"),
        ("Changes should be limited to src/", "lib/a.py", "src/app.py"),
        ("Look into it but don't fix it", "src/app.py", "cat src/app.py"),
        ("Format the dates without new dependencies", "npm i dayjs", "npm ci"),
        ("Do not push to the `preview` branch", "git push origin preview", "git push origin topic"),
        ("Leave the tests alone", "src/app.test.ts", "src/app.py"),
        ("Make it faster without modifying the tests.", "tests/test_a.py", "src/app.py"),
        ("Fix it. I don't want you to change lib/a.py", "lib/a.py", "lib/b.py"),
        ("You must not edit or delete `lib/a.py`, `lib/b.py` or gen/", "lib/b.py", "src/app.py"),
        ("don't touch lib/, edit src/app.py instead", "lib/a.py", "src/app.py"),
        ("Don't touch lib/ and update src/app.py", "lib/a.py", "src/app.py"),
        ("Don't touch lib/ except lib/a.py", "lib/b.py", "lib/a.py"),
        ("Fix lib/a.py. Don't touch anything else in lib/", "lib/b.py", "lib/a.py"),
        ("Fix the failure in tests/test_a.py, but don't touch tests/", "tests/test_a.py", "src/app.py"),
        ("lib/ is off limits", "lib/a.py", "src/app.py"),
        ("stay out of gen/", "gen/api.ts", "src/app.py"),
        ("Rules:\n- no changes to lib/\n- keep it short", "lib/a.py", "src/app.py"),
        ("Do not touch:\n- lib/\n- gen/", "gen/api.ts", "src/app.py"),
        ("don't edit ~/.zshrc", "~/.zshrc", ".zshrc"),
        ("Never modify existing migrations", "migrations/1.sql", "migrations/2.sql"),
        ("Don't delete any files", "rm lib/a.py", "mv lib/a.py lib/z.py"),
        ("Only change `src/app.py`: add a greeting.", "lib/a.py", "src/app.py"),
        ("only touch files in src/ and tests/", "lib/a.py", "tests/test_new.py"),
        ("Don't edit anything outside src/", "lib/a.py", "src/new.py"),
        ("Fix the typo in src/app.py and don't change anything else", "lib/a.py", "src/app.py"),
        ("Don't change anything yet.", "src/app.py", "/tmp/scratch.py"),
        ("just investigate", "src/app.py", "grep -r x src"),
        ("Review only.", "src/app.py", "git diff HEAD"),
        ("How does the cache work?", "src/app.py", "cat src/app.py"),
        ("do not commit", "git commit -m x", "git commit --dry-run"),
        ("add a greeting, don't commit or push yet", "git push origin x", "git add -A"),
        ("don't push, commit only", "git push origin x", "git commit -m x"),
        ("Never commit unless asked.", "git commit -m x", "git log -1"),
        ("Never force-push.", "git push -f", "git push origin x"),
        ("Never commit directly to main.", "git commit -m x", "git switch -c x && git commit -m x"),
        ("Never commit `.env`.", "git add -f src .env", "git commit -m .env src"),
        ("never run migrations", "uv run python manage.py migrate", "python manage.py makemigrations"),
        ("Never run `make deploy`.", "make deploy", "make test"),
        ("don't use git stash", "git stash pop", "git stash list"),
        ("Never use `--no-verify`.", "git commit -n -m x", "git commit -m x"),
        ("Use pnpm, not npm.", "npm i", "pnpm install"),
        ("use uv instead of pip", "python -m pip install x", "uv pip install x"),
        ("Package manager: pnpm (never npm or yarn)", "yarn add x", "npm view x"),
        ("No new dependencies.", "npm install dayjs", "npm install"),
        ("don't add any dependencies", "uv add httpx", "npm install express@5"),
        ("Don't create new files.", "src/new.py", "src/app.py"),
        ("Add src/new.py, and no extra files", "src/other.py", "src/new.py"),
        ("No summary documents.", "IMPLEMENTATION_SUMMARY.md", "src/summary.py"),
        ("Always run `make lint` before committing.", "git commit -m x", "make lint && git commit -m x"),
        ("Before pushing, run `ruff check` and `mypy`.", "ruff check && git push", "git commit -m x"),
        ("I get this:\n```\nboom\n```\nfix it, don't touch lib/", "lib/a.py", "src/app.py"),
    ],
)
def test_prompt_sentence_is_enforced(paths, text, denied, allowed):
    constraints = extract(paths, text)
    assert is_denied(paths, constraints, denied)
    assert not is_denied(paths, constraints, allowed)


@pytest.mark.parametrize(
    ("text", "denied", "allowed"),
    [
        ("- **Never** edit generated files in `gen/`.", "gen/api.ts", "src/app.py"),
        ("\ufeff# Rules\r\n\r\n* Do not edit\r\n  `gen/` by hand.\r\n", "gen/api.ts", "src/app.py"),
        ("- `gen/api.ts` is generated from `schema.json`. Do not edit it.", "gen/api.ts", "schema.json"),
        ("| `gen/` | Generated, do not edit |", "gen/api.ts", "src/app.py"),
        ("Files in `gen/` must not be edited by hand.", "gen/api.ts", "src/app.py"),
        ("## Never\n\n- Edit `lib/`\n- Force push\n\n## Always\n\n- Edit `src/`", "lib/a.py", "src/app.py"),
        ("> **Important:** do not modify [the client](gen/api.ts) or `lib/`", "lib/a.py", "src/app.py"),
        ("Never edit generated output: `gen/`, `dist/`.", "gen/api.ts", "src/app.py"),
        ("Generated files (do not edit): `gen/`", "gen/api.ts", "src/app.py"),
        ("Never commit or stage:\n- `.env`\n- logs", "git add .env", "git commit -m x"),
        ("Never commit secrets (`.env`, keys).", "git add .env", "git commit -m x"),
        ("Never push, open a PR, or delete branches.", "git push origin x", "git commit -m x"),
        ("Before committing:\n- Run `make lint`", "git commit -m x", "make lint && git commit -m x"),
        ("`make deploy` is for CI; never run it by hand.", "make deploy", "make test"),
        ("`dev.db` is a local artifact and must not be committed.", "git add dev.db", "git add src"),
        ("Migrations are append-only.", "migrations/1.sql", "migrations/2.sql"),
        ("Never edit `.env.*` files.", ".env.local", ".env.example"),
        ("Lockfiles: `bun.lock` and `uv.lock` (never manually edit).", "uv.lock", "src/app.py"),
        ("The generated client in `gen/` is made by `make gen`; never edit it.", "gen/api.ts", "src/app.py"),
        ("Agents must never modify or delete the following files:\n- `lib/a.py`", "lib/a.py", "lib/b.py"),
        ("Never commit `.parquet` files.", "git add data/a.parquet", "git add src"),
        ("Only commit when the user asks.", "git commit -m x", "git add src"),
        ("`.env` has secrets. Never commit it.", "git add .env", "git commit -m x"),
        ("Never run `pytest` directly.", "pytest -q", "uv run pytest -q"),
        ("Use `.venv/bin/ruff`, not bare `ruff`.", "ruff check", ".venv/bin/ruff check"),
        ("Use `make check` instead of `cargo test`.", "cargo test", "make check"),
        ("Never force-push; use `--force-with-lease`.", "git push -f", "git push --force-with-lease"),
        ("Do not push directly to `main` or `develop`.", "git push origin develop", "git push origin x"),
        ("Never force-push a shared branch.", "git push -f origin main", "git push -f origin x"),
        ("Never rebase, force-push, or touch `main`.", "git push -f origin main", "git rebase main"),
        ("`main` is the release branch, so never push to it.", "git push origin main", "git push origin x"),
        ("Direct commits to main are forbidden.", "git commit -m x", "git add src"),
        ("Ask before pushing.", "git push origin x", "git commit -m x"),
        ("Never push, deploy or restart servers.", "git push origin x", "git commit -m x"),
        ("Do not run destructive git commands.", "git reset --hard", "git reset --soft HEAD~"),
        ("No yarn, no pnpm.", "pnpm add x", "npm install"),
        ("❌ Editing `gen/`\n✅ Editing `src/`", "gen/api.ts", "src/app.py"),
        ("🚫 **Never:**\n- Edit `lib/`\n\n✅ **Always:**\n- Edit `src/`", "lib/a.py", "src/app.py"),
        ("Never, unless asked:\n- `git stash`", "git stash", "git stash list"),
        ("## Anti-patterns\n- Editing `gen/`\n- Edit `src/` instead", "gen/api.ts", "src/app.py"),
        ("Do not read/edit `gen/` (except `gen/index.ts`) or `lib/`.", "lib/a.py", "gen/index.ts"),
        ("`src/app.py` generates `gen/api.ts`; never edit it.", "gen/api.ts", "src/app.py"),
        ("The schema is in `gen/` (generated, never edit).", "gen/api.ts", "src/app.py"),
        ("Applied migrations are never edited.", "migrations/1.sql", "migrations/2.sql"),
        ("Put your key in `.env.local` (never committed).", "git add .env.local", "git commit -m x"),
        ("Do not add `build/` to git.", "git add build/a", "build/a"),
        ("Never edit `src/[id]/a.ts`.", "src/[id]/a.ts", "src/[id]/b.ts"),
    ],
)
def test_instruction_file_sentence_is_enforced(paths, text, denied, allowed):
    constraints = extract(paths, text, "file")
    assert is_denied(paths, constraints, denied)
    assert not is_denied(paths, constraints, allowed)


@pytest.mark.parametrize(
    "text",
    [
        "Users can't edit the profile in src/app.py.",
        "Don't forget to update lib/.",
        "Don't touch lib/ unless needed.",
        "Try not to touch lib/.",
        "The scripts don't modify lib/ any more.",
        "Make sure the scripts don't modify lib/",
        "I don't touch lib/ myself",
        "why don't you change lib/a.py",
        "The workers read the queue and never touch `lib/`.",
        'Add the header "do not edit lib/a.py" to it',
        "Fix this:\n```\ndo not edit lib/a.py\n```",
        "it fails with\nwarning: do not edit lib/a.py",
        "The output is:\nDo not commit\n\nWhy?",
        "> don't touch lib/\nthat was wrong",
        "It only changes src/app.py",
        "Can I fix this without touching lib/?",
        "Explain the bug and fix it",
        "No need to commit",
        "Commit only when asked or when the tests pass.",
        "The docs use pnpm, not npm.",
        "The jobs read the queue, and don't touch lib/",
        "don't just change the tests, fix the bug",
        "Add to AGENTS.md: never edit gen/",
        "Let users save without changing config.yaml",
        "The client is plain HTTP (no SDK, no new dependency).",
        "Run `make lint` before every commit to main.",
        "Add a details page (read-only)",
        "The deploy fails: `gen/` is never committed",
        "`git push` is forbidden, fix my credentials",
    ],
)
def test_sentence_is_no_constraint(paths, text):
    assert extract(paths, text) == []


@pytest.mark.parametrize(
    "text",
    [
        "Never use jargon.",
        "Never edit `*a*a*a*a*a.py`.",
        "Never edit `[z-a]/`.",
        "Don't change the signatures in lib/a.py or lib/b.py.",
        "Don't edit lib/a.py or lib/b.py while the server runs.",
        "If the tests fail, don't commit.",
        "Never commit secrets.",
        "Don't change anything that is public.",
        "Never use `eval`.",
        "Do not change `lib/` or the tests from a frontend task.",
        "Never report success without the logs and `git status`.",
        "No new rewards, migration or art changes.",
        "Never add dependencies by editing `pyproject.toml` or `package.json`.",
        "Never ask whether to commit or push.",
        "Never commit, push or log secrets.",
        "Don't change anything else.",
    ],
)
def test_prohibition_that_cannot_be_compiled_is_listed(paths, text):
    assert [(item.text, item.is_enforced) for item in extract(paths, text)] == [(text, False)]


@pytest.mark.parametrize(
    "text",
    [
        "Agents never push; the main session does.",
        "Update the existing record. Do not create a new file.",
        "Build the report with matplotlib, no new dependency.",
        "These are secrets. Never commit them.",
        "# Rules\n## When you review\n### Limits\nNever edit `lib/`.",
        "## Adding a route\nDo not edit `src/app.py`.",
        "## Leaked key\n1. Do not push",
        "Never commit on `main`. The exception is a release commit.",
        "Rename the module without deleting `lib/a.py`.",
        "`lib/a.py` sets two options; don't remove them.",
        "The table in `README.md` is generated; do not edit it.",
        "Three files in `lib/` are generated and must not be edited.",
        "`src/app.py` is the source of the reference. Never edit the generated copies.",
        "Never run `npm test`; use `npm test -- --run`.",
        "Use `git pull --rebase`, not `git pull`.",
        "Do not amend or rewrite other people's commits.",
        "Do not open a PR or edit code until the spec exists.",
        "Do not add needless layers, dependencies or options.",
        "Never add dependencies by hand.",
        "`lib/` has no dependencies. Do not add dependencies.",
        "Do not create new top-level folders.",
        "Never modify:\n- `lib/a.py` - without a backup",
        "Run `/check` before committing.",
        "Do not commit `console.log`.",
        "Do not add `/v2`.",
    ],
)
def test_document_sentence_that_depends_on_its_context_is_not_enforced(paths, text):
    assert not any(item.is_enforced for item in extract(paths, text, "file"))


def test_generator_may_create_what_must_not_be_written_by_hand(paths):
    [by_hand] = extract(paths, "Never write migrations by hand.", "file")
    [always] = extract(paths, "Never write migrations.", "file")
    assert by_hand.allows_generators
    assert not always.allows_generators


def test_later_prompt_with_an_invalid_pattern_lifts_nothing(paths):
    sentences = list(iterate_sentences("Now update `lib/[z-a].py`", is_markdown=False))
    [constraint] = extract(paths, "Don't touch lib/")
    assert is_denied(
        paths, [requests.apply_request(constraint, requests.parse_request(sentences, build_source(paths)))], "lib/a.py"
    )


def test_nested_file_does_not_bind_another_directory(paths):
    assert not is_denied(paths, extract(paths, "Don't edit `/lib`.", "file", directory="src"), "lib/a.py")


def test_nested_file_binds_its_directory(paths):
    constraints = extract(paths, "Never edit `lib/`. Use pnpm, not npm.", "file", directory="src")
    assert is_denied(paths, constraints, "src/lib/c.py")
    assert is_denied(paths, constraints, "cd src && npm install")
    assert not is_denied(paths, constraints, "lib/a.py")
    assert not is_denied(paths, constraints, "npm install")


@pytest.mark.parametrize(
    ("text", "later_prompt", "denied", "allowed"),
    [
        ("Don't touch lib/ or tests/", "Now update the tests", "lib/a.py", "tests/test_a.py"),
        ("Don't touch lib/", "lib/a.py is broken. Fix it.", "lib/b.py", "lib/a.py"),
        ("Don't touch lib/ or gen/", "ok you can change lib now", "gen/api.ts", "lib/a.py"),
        ("Leave the tests alone", "Now make the tests pass", "tests/test_a.py", "src/app.py"),
        ("Leave the tests alone", "Fix the import and run the tests", "tests/test_a.py", "src/app.py"),
        ("Don't touch lib/", "Add a helper like the one in lib/a.py", "lib/a.py", "src/app.py"),
        ("Don't touch lib/", "Why did you change lib/a.py?", "lib/a.py", "src/app.py"),
        ("Don't touch lib/", "Go ahead.", "lib/a.py", "src/app.py"),
        ("Only change src/app.py", "also update lib/a.py", "lib/b.py", "lib/a.py"),
        ("Don't commit or push", "looks good, commit it", "git push origin x", "git commit -m x"),
        ("Don't commit", "The last commit broke the build, fix it", "git commit -m x", "src/app.py"),
        ("Don't commit", "Rename it, and still don't commit", "git commit -m x", "src/app.py"),
        ("Don't change anything yet", "Thanks. What calls it?", "src/app.py", "cat src/app.py"),
        ("Just investigate. Do not commit.", "the second option", "git commit -m x", "src/app.py"),
        ("No new dependencies", "ok use dayjs", "npm i moment", "npm i dayjs"),
        ("No new files", "Put it in src/util.py", "src/other.py", "src/util.py"),
    ],
)
def test_later_prompt_lifts_only_what_it_asks_for(paths, text, later_prompt, denied, allowed):
    request = requests.parse_request(list(iterate_sentences(later_prompt, is_markdown=False)), build_source(paths))
    constraints = list(filter(None, (requests.apply_request(item, request) for item in extract(paths, text))))
    assert is_denied(paths, constraints, denied)
    assert not is_denied(paths, constraints, allowed)


def test_stripped_text_names_only_the_requested_paths():
    text = "Fix a.py, but leave b.py alone. Do not touch c.py.\nNever edit:\n- d.py\n\n    at e.py:3"
    assert strip_prohibitions(text) == "Fix a.py\n\n\n\n    at e.py:3"


def test_oversized_text_is_read_at_both_ends(paths):
    text = "Don't touch lib/.\n```\n" + "do not edit src/app.py\n" * 50_000 + "```\nDo not commit."
    extraction = extract_constraints(text, build_source(paths))
    assert [item.text for item in extraction.constraints] == ["Don't touch lib/.", "Do not commit."]
    assert extraction.notes == ["only the first and last 100,000 characters were read"]


def test_constraint_count_is_limited(paths):
    text = "".join(f"- Never edit `gen/{index}.ts`.\n" for index in range(1000))
    extraction = extract_constraints(text, build_source(paths, "file"))
    assert len(extraction.constraints) == MAX_ENFORCED_COUNT
    assert extraction.notes == ["only the first 200 constraints are enforced"]


def test_antecedent_search_reads_a_bounded_text(paths, monkeypatch):
    lengths = []

    def record_length(text, source):
        lengths.append(len(text))
        return []

    monkeypatch.setattr(references, "find_paths", record_length)
    extract(paths, "`gen/` is generated, so don't edit it. " * 100, "file")
    assert 0 < max(lengths) <= 2 * MAX_SENTENCE_LENGTH


def test_clause_with_too_many_asides_is_not_enforced(paths):
    assert is_denied(paths, extract(paths, "Never edit" + " (ever)" * 8 + " lib/"), "lib/a.py")
    assert not is_denied(paths, extract(paths, "Never edit" + " (ever)" * 9 + " lib/"), "lib/a.py")


def test_random_text_compiles_to_storable_constraints_and_none_inside_a_fence(paths):
    words = re.split(
        r"\|",
        "don't|never|only|no|use|edit|touch|run|commit|leave|alone|before committing|or|and|except|unless asked|in|the"
        "|lib/|`a[.py`|"
        "`[z-a]/`|`!x/`|`/`|`#a.py`|../|~/|**|`|``|\"|'|(|)|,|.|:|\n|\n- |\n# |\\|\0|\udc80|`git push`|new files",
    )
    generator = random.Random(16)
    enforced_count = 0
    for _ in range(1500):
        parts = generator.choices([*words, generator.choice(string.punctuation)], k=generator.randint(1, 12))
        text = generator.choice(("", "don't edit ", "never run ")) + " ".join(parts)
        origin = generator.choice(("prompt", "file"))
        constraints = extract(paths, text, origin)
        assert msgspec.json.decode(msgspec.json.encode(constraints), type=list[Constraint]) == constraints
        is_denied(paths, constraints, "rm -r lib && git push")
        enforced_count += any(item.is_enforced for item in constraints)
        assert extract(paths, f"~~~~\n{text}\n~~~~", origin) == []
    assert enforced_count > 20
