"""OpenCode: one SQLite database shared by all projects, in which each session is a log."""

from antidrift.clients.base import Client, LogAdapter
from antidrift.clients.opencode.database import get_database_path
from antidrift.clients.opencode.hooks import HOOK_ADAPTER
from antidrift.clients.opencode.log import OpenCodeDecoder
from antidrift.clients.opencode.source import DatabaseSource
from antidrift.clients.opencode.tools import CLIENT_NAME

CLIENT = Client(
    CLIENT_NAME,
    LogAdapter(
        OpenCodeDecoder,
        is_client_record=lambda record: False,  # DatabaseSource identifies the file by its tables.
        get_log_directory=lambda root, environment: get_database_path(environment),
        is_candidate_path=lambda root, parts: not parts,
        source=DatabaseSource(),
    ),
    HOOK_ADAPTER,
    resume_command="opencode --session {session}",
)
