import ast
from pathlib import Path

import msgspec
import pytest

from antidrift.config import Config
from antidrift.events import Agent, Call, CallEnded, CallStarted
from antidrift.monitor import detectors
from antidrift.monitor.core import Monitor
from antidrift.monitor.state import State
from antidrift.workspace.paths import PathResolver

AGENT = Agent("claude-code", "session")
PACKAGE_DIRECTORY = Path(detectors.__file__).parent
DETECTOR_FILES = {
    ".".join(file.relative_to(PACKAGE_DIRECTORY).with_suffix("").parts): file
    for file in sorted(PACKAGE_DIRECTORY.rglob("*.py"))
    if "\nDETECTOR = " in file.read_text()
}


def create_monitor(state=None):
    return Monitor(Config(), PathResolver("/srv/app", "/home/dev", sees_tree=False), state)


def run_failing_command(monitor, call_id):
    monitor.apply(CallStarted(1, AGENT, Call(call_id, "Bash", "run", command="make", batch_id=call_id)))
    monitor.apply(CallEnded(1, AGENT, call_id, "error", "make: *** [all] Error 1", 2))


def test_every_detector_module_is_registered():
    assert sorted(detectors._MODULE_NAMES) == sorted(DETECTOR_FILES)


@pytest.mark.parametrize("name", DETECTOR_FILES)
def test_detector_imports_no_detector_outside_its_package(name):
    tree = ast.parse(DETECTOR_FILES[name].read_text())
    modules = [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    own_package = f"{detectors.__name__}.{name.partition('.')[0]}"
    other_modules = [module for module in modules if ".detectors" in module and not module.startswith(own_package)]
    assert other_modules == ["antidrift.monitor.detectors.base"]


def test_detector_state_survives_serialization():
    monitor = create_monitor()
    run_failing_command(monitor, "1")
    restarted_monitor = create_monitor(msgspec.json.decode(msgspec.json.encode(monitor.state), type=State))
    run_failing_command(restarted_monitor, "2")
    (alert,) = restarted_monitor.state.alerts.values()
    assert (alert.kind, alert.detection.call_ids) == ("error_cascade", ["1", "2"])


def test_unknown_field_in_detector_state_is_rejected():
    monitor = create_monitor()
    run_failing_command(monitor, "1")
    stored_state = msgspec.to_builtins(monitor.state)
    stored_state["agents"][AGENT.key]["detector_states"]["error_cascade"]["streak"] = []
    with pytest.raises(msgspec.ValidationError, match="streak"):
        create_monitor(msgspec.convert(stored_state, State))
