"""Runs the real clients against a scripted model. Requires the variables ANTIDRIFT_RIG and CLIENTS; see scripts/rig."""

import json
import os
import subprocess
from pathlib import Path

import pytest

# Read at import time, because the tests run in a cleared environment.
RIG_DIRECTORY = os.environ.get("ANTIDRIFT_RIG")
CLIENTS_DIRECTORY = os.environ.get("CLIENTS")


class Rig:
    def __init__(self, directory):
        self.directory = directory
        self.repo = directory / "repo"
        self.output_directory = directory / "out"
        subprocess.run([f"{RIG_DIRECTORY}/mkrepo", self.repo], check=True)

    def run_scenario(self, client_name, scenario):
        """Run `scenario` on the client that the rig calls `client_name`, without the rig's own hooks."""
        scenario_file = self.directory / "scenario.json"
        scenario_file.write_text(json.dumps({"hooks": False, **scenario}))
        command = [f"{RIG_DIRECTORY}/run", client_name, scenario_file, self.repo, self.output_directory]
        environment = {**os.environ, "CLIENTS": CLIENTS_DIRECTORY}
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        diagnostic_files = [*self.output_directory.glob("*.err"), *self.output_directory.glob("*.screen")]
        error_output = "".join(path.read_text()[-4000:] for path in diagnostic_files)
        assert result.returncode == 0, result.stdout + result.stderr + error_output

    def read_teardown_output(self):
        return (self.output_directory / "teardown.out").read_text()

    def read_report(self, name):
        """Return the JSON that the teardown commands wrote to `../NAME.json`."""
        return json.loads((self.directory / f"{name}.json").read_text())

    def read_requests(self):
        """Return each request that the model received, as a JSON string."""
        return (self.output_directory / "requests.jsonl").read_text().splitlines()


@pytest.fixture
def rig(tmp_path):
    if not (RIG_DIRECTORY and CLIENTS_DIRECTORY and Path(RIG_DIRECTORY, "run").exists()):
        pytest.skip("ANTIDRIFT_RIG and CLIENTS do not name a rig and its clients")
    return Rig(tmp_path.resolve())
