import random

import pytest

from antidrift.monitor.blocks import parse_blocks
from antidrift.monitor.state import Plan
from antidrift.util.globs import matches_plan_pattern
from tests.support.replay import replay_alerts

FORMATTED_BLOCKS = [
    "ROUTING DECISION:\n  Task: x\n  Complexity: SIMPLE\n  Files: src/a.py, tests/",
    "Sure.\n\n## Routing decision\n\n- **Task:** x\n- **Complexity:** simple\n- **Files:** `src/a.py`, `tests/`\n\nGo",
    "```\nROUTING DECISION:\r\n  Domain: ui\r\n  Complexity: Simple (two files)\r\n  Files: src/a.py and tests/\r\n```",
    "> **ROUTING DECISION:**\n> Complexity: SIMPLE\n> Files:\n> - src/a.py (the fix)\n> - tests/",
    "**Routing Decision**\n\n| Field | Value |\n|---|---|\n| Complexity | SIMPLE |\n| Files | src/a.py, tests/ |",
]


@pytest.mark.parametrize("text", FORMATTED_BLOCKS)
def test_routing_decision_is_parsed_in_any_markdown_formatting(text):
    (block,) = parse_blocks(text)
    assert (block.name, block.tier, block.plan) == ("routing", "SIMPLE", Plan(paths=["src/a.py", "tests/"]))


@pytest.mark.parametrize(
    ("line", "plan"),
    [
        ("Files (est): 3 files across 2 directories", Plan(file_count=3)),
        ("Files: none (read-only)", Plan(is_read_only=True)),
        ("Files: app/[id]/page.tsx", Plan(paths=["app/[id]/page.tsx"])),
        ("Files: src/{a,b}.py", Plan(paths=["src/a.py", "src/b.py"])),
        ("Files: TBD", None),
    ],
)
def test_files_field_gives_paths_count_or_read_only(line, plan):
    assert parse_blocks(f"ROUTING DECISION:\n{line}")[0].plan == plan


def test_mention_of_routing_decision_is_not_a_block():
    assert parse_blocks("I will write a routing decision later.\nFiles: a.py") == []


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("app/[id]/page.tsx", "app/[id]/page.tsx", True),
        ("README.md", "sub/README.md", False),
        ("**/*.py", "main.py", True),
        ("src", "src/a/b.py", True),
        ("src", "srcs/b.py", False),
        ("*.py", "sub/a.py", False),
        (".", "../outside", False),
    ],
)
def test_plan_pattern_is_anchored_and_matches_literally(pattern, path, expected):
    assert matches_plan_pattern(pattern, path) is expected


def test_random_text_gives_no_exception_and_no_empty_plan():
    rng = random.Random(1)
    pieces = [*"\n".join(FORMATTED_BLOCKS).split(" "), "\n", "{", "`", "*", "|", "(", "CHECKPOINT:\n"]
    plans = []
    for _ in range(1000):
        text = "ROUTING DECISION:\n" + " ".join(rng.choices(pieces, k=20))
        plans += [block.plan for block in parse_blocks(text) if block.plan]
    assert plans
    assert all(plan.paths or plan.file_count or plan.is_read_only for plan in plans)


@pytest.mark.parametrize(
    "text",
    [
        "CHECKPOINT [step 5]:\nOn track: No drift, all good",
        "Summary:\n- Escalate: no",
        "**ESCALATE:** n/a",
        "ROUTING DECISION:\nFiles: none yet (will find out after reading)",
        "ROUTING DECISION:\nFiles: None outside lib/",
        "ROUTING DECISION:\nFiles: none\n\nROUTING DECISION:\nFiles: lib/b.py",
    ],
)
def test_negated_or_provisional_declaration_raises_no_alert(log, text):
    log.write_message(text)
    log.edit_file("lib/a.py")
    assert replay_alerts(log) == []
