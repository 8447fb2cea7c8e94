"""Finds and decodes the logs of every client, for the daemon, `replay` and `regress`."""

from antidrift.clients.logs.decoding import DecodeStats, Log, LogEvent, LogReader, decode_log_record
from antidrift.clients.logs.discovery import (
    LogDirectory,
    find_project_logs,
    find_subagent_logs,
    get_log_directories,
    get_user_log_directories,
    list_logs,
    read_launch_directory,
)

__all__ = [
    "DecodeStats",
    "Log",
    "LogDirectory",
    "LogEvent",
    "LogReader",
    "decode_log_record",
    "find_project_logs",
    "find_subagent_logs",
    "get_log_directories",
    "get_user_log_directories",
    "list_logs",
    "read_launch_directory",
]
