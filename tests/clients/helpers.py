import msgspec

from antidrift.clients.logs import list_logs

PLAN = "ROUTING DECISION:\n  Task: fix it\n  Complexity: SIMPLE\n  Files: src/"
SECRET_TOKEN = "ghp_" + "a1B2" * 9


def decode_log(writer, *, restart_after_each_record=False):
    """Return the events in the log of `writer`. A restart serializes and restores the decoder."""
    (log,) = list_logs(writer.path)
    decoder = log.create_decoder()
    events = []
    with log.source.open_log(log.name) as record_reader:
        for _, record in record_reader.read_records(0):
            events.extend(decoder.decode_events(record, 0))
            if restart_after_each_record:
                stored_decoder = msgspec.json.encode(decoder)
                assert SECRET_TOKEN.encode() not in stored_decoder
                decoder = msgspec.convert(msgspec.json.decode(stored_decoder), type(decoder))
    return events


def filter_events(events, event_type):
    return [event for event in events if isinstance(event, event_type)]


def select_fields(documents, *keys):
    """Return a tuple of the values of `keys` for each of `documents`."""
    rows = []
    for document in documents:
        rows.append(tuple(document[key] for key in keys))
    return rows


def list_decision_agents(repo):
    return [decision["agent"] for decision in repo.run_cli_json("decisions", "--all")["decisions"]]
