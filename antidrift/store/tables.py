"""The schema at the newest revision. A `document` column contains the row as `--json` prints it."""

from sqlalchemy import Column, Float, Integer, LargeBinary, MetaData, Table, Text

METADATA = MetaData()

TASKS = Table(
    "tasks",
    METADATA,
    Column("id", Integer, primary_key=True),
    Column("state", Text, nullable=False, index=True),
    Column("opened", Text, nullable=False),
    Column("tier", Text, nullable=False),
    Column("intent", Text, nullable=False),
    Column("document", Text, nullable=False),
)
ALERTS = Table(
    "alerts",
    METADATA,
    Column("id", Integer, primary_key=True),
    Column("state", Text, nullable=False, index=True),
    Column("task", Integer),
    Column("change", Integer, nullable=False, index=True),  # increases with each save, so readers can poll for updates
    Column("at", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("level", Text, nullable=False),
    Column("summary", Text, nullable=False),
    Column("document", Text, nullable=False),
)
DECISIONS = Table(
    "decisions",
    METADATA,
    Column("id", Integer, primary_key=True),
    Column("at", Text, nullable=False, index=True),
    Column("verdict", Text, nullable=False, index=True),
    Column("document", Text, nullable=False),
)
TIMELINE = Table(
    "timeline",
    METADATA,
    Column("id", Integer, primary_key=True),
    Column("task", Integer, nullable=False, index=True),
    Column("document", Text, nullable=False),
)
PROMPTS = Table(
    "prompts",
    METADATA,
    Column("id", Integer, primary_key=True),
    Column("task", Integer, nullable=False, index=True),
    Column("at", Text, nullable=False),
    Column("until", Text, nullable=False, index=True),
    Column("document", Text, nullable=False),
)
# The state that the daemon loads after a restart. Keys are bytes, because file names need not be valid UTF-8.
MEMORY = Table(
    "memory",
    METADATA,
    Column("section", Text, primary_key=True),
    Column("key", LargeBinary, primary_key=True),
    Column("value", Text, nullable=False),
    Column("format_version", Integer, nullable=False, server_default="1"),
)
GATE_RESULTS = Table(
    "gate_results",
    METADATA,
    Column("id", Integer, primary_key=True),
    Column("at", Text, nullable=False, index=True),
    Column("task", Integer),
    Column("seconds", Float, nullable=False),
    Column("gate", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("result", Text, nullable=False),
    Column("message", Text, nullable=False),
)
# The cached results of slow checks, keyed by a hash of their inputs.
GATE_MEMOS = Table(
    "gate_memos",
    METADATA,
    Column("key", Text, primary_key=True),
    Column("at", Text, nullable=False, index=True),
    Column("value", Text, nullable=False),
)
REVIEWS = Table(
    "reviews",
    METADATA,
    Column("id", Integer, primary_key=True),
    Column("task", Integer),
    Column("at", Text, nullable=False),
    Column("head", Text, nullable=False),
    Column("reviewer", Text, nullable=False),
    Column("note", Text, nullable=False),
)
