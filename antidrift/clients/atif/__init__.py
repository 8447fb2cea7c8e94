"""The Agent Trajectory Interchange Format, versions 1 and 2. Its files have no standard location to watch."""

from antidrift.clients.atif.log import CLIENT_NAME, AtifDecoder
from antidrift.clients.atif.source import TrajectorySource
from antidrift.clients.base import Client, LogAdapter

CLIENT = Client(
    CLIENT_NAME,
    LogAdapter(
        AtifDecoder,
        is_client_record=lambda record: False,  # TrajectorySource identifies the file by its header.
        get_log_directory=None,
        is_candidate_path=lambda root, parts: False,
        source=TrajectorySource(),
    ),
)
