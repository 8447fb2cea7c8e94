"""Builds subjects and runs gates. The fake tokens are concatenated, so that scanners find none in this repository."""

import os
from pathlib import Path
from typing import NamedTuple

from antidrift import gates
from antidrift.config import parse_config

_DOWNLOAD_VARIABLE_NAMES = (
    "HF_HUB_DISABLE_XET",
    "HF_HUB_DOWNLOAD_TIMEOUT",
    "HF_HUB_ETAG_TIMEOUT",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
)
# Read at import, before a fixture clears the environment. A model download needs these, and no credential.
DOWNLOAD_ENVIRONMENT = {name: os.environ[name] for name in _DOWNLOAD_VARIABLE_NAMES if name in os.environ}

AWS_KEY = "AKIA" + "Q7MB2XK9" + "RT4WLP3N"
GITHUB_TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9" + "J0k1L2m3N4o5P6q7R8"
TWILIO_KEY = "SK" + "9f8e7d6c5b4a3928" + "1706f5e4d3c2b1a0"

ENFORCE_CONFIG = "anti_drift.mode = 'enforce'\n"


class Response(NamedTuple):
    """A response of the `http_server` fixture."""

    status: int
    body: str = ""
    location: str = ""


def build_config(config_text=""):
    return parse_config(config_text.encode(), Path("config.toml"))


def build_task(intent="Add a discount to the cart", paths=None, *, count=None, read_only=False, **overrides):
    """Return a TaskDocument with the fields that gates read. It has a plan if any of the plan's fields is given."""
    plan = None
    if paths is not None or count is not None or read_only:
        plan = {"paths": paths or [], "count": count, "read_only": read_only}
    return {
        "id": 1,
        "intent": intent,
        "tier": "MODERATE",
        "plan": plan,
        "expansions": [],
        "approved": False,
        "touched": [],
        "formatted": [],
        "unplanned": [],
        "baselines": {},
        "agents": [],
        "workers": [],
        "tokens": 0,
        "cost": 0,
        **overrides,
    }


def run_phase(repo, phase, config_text="", *, only=(), trusted=True, **subject_fields):
    subject = gates.Subject(repo.root, trusted=trusted, **subject_fields)
    return gates.run_phase(phase, subject, build_config(config_text), only)


def run_check(repo, phase, check_name, config_text="", **subject_fields):
    (result,) = run_phase(repo, phase, config_text, only=[check_name], **subject_fields).results
    return result


def run_check_on_text(check, text="", **subject_fields):
    (result,) = gates.run([check], gates.Subject(text=text, **subject_fields)).results
    return result


def run_check_on_edit(repo, check_name, path, content, *, committed_content=None, config_text=""):
    """Write `content` to `path`, after committing `committed_content` if given, and run a post-execute check."""
    if committed_content is not None:
        repo.write(path, committed_content)
        repo.commit()
    repo.write(path, content)
    return run_check(repo, "post-execute", check_name, config_text)


def get_outcomes(report):
    return {result.name: result.result for result in report.results}


def get_failure_names(report):
    return [result.name for result in report.failures]
