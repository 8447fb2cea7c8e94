import json

from antidrift.gates.discovery import ProjectFiles, discover_checks


def discover(root, contents_by_path):
    for path, content in contents_by_path.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(content)
    return discover_checks(ProjectFiles(root, list(contents_by_path)))


def list_commands(root, contents_by_path):
    return [check.command for check in discover(root, contents_by_path)]


def format_manifest(fields=None, **scripts):
    return json.dumps({**(fields or {}), "scripts": scripts})


def format_workflow(*commands, trigger="pull_request", **step_fields):
    steps = [{"run": command, **step_fields} for command in commands]
    return json.dumps({"on": trigger, "jobs": {"verify": {"steps": steps}}})
