"""Fixtures that run the first release, taken from git history, and then upgrade it in place to this checkout."""

import compileall
import io
import subprocess
import sys
import tarfile
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.package import PROJECT_ROOT, install_package
from tests.support.polling import wait_until
from tests.support.repo import Repo

RELEASE_COMMIT = "80f345d9743bd2d816262e828194a1ee750caa31"


class Installation:
    """The package that the CLI, the daemon and the hooks of `repo` run from. It starts as the release."""

    def __init__(self, repo, site_directory, release_root):
        self._repo = repo
        self._site_directory = site_directory
        self.package_directory = install_package(site_directory, release_root)

    def replace_package(self):
        install_package(self._site_directory)

    def upgrade_with_stopped_daemon(self):
        self._repo.run_cli("stop")
        self.replace_package()
        self._repo.run_cli("start")

    def upgrade_with_running_daemon(self):
        """Replace the package, and wait until the release's daemon has restarted itself."""
        self._repo.run_cli("start")
        self.replace_package()
        wait_until(self._has_new_daemon_started, timeout=60)

    def read_new_daemon_log(self):
        """Return the daemon's log since the release's daemon stopped, or an empty string until then."""
        return self._repo.read_daemon_log().partition(" Stopped")[2]

    def _has_new_daemon_started(self):
        log_text = self.read_new_daemon_log()
        assert "Traceback" not in log_text, log_text
        return f"Watching {self._repo.root}" in log_text


class RecordingHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.request_bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(HTTPStatus.OK)
        self.end_headers()


@pytest.fixture
def http_server():
    """A local server at `url` that appends the body of each POST request to `request_bodies`."""
    with HTTPServer(("127.0.0.1", 0), RecordingHandler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.request_bodies = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def release_root(tmp_path_factory):
    """The release's source tree."""
    git = ["git", "-C", PROJECT_ROOT]
    if subprocess.run([*git, "cat-file", "-e", RELEASE_COMMIT], capture_output=True).returncode:
        pytest.skip(f"the release's commit {RELEASE_COMMIT[:7]} is not in this clone; run `git fetch --unshallow`")
    archive = subprocess.check_output([*git, "archive", RELEASE_COMMIT])
    directory = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar_file:
        tar_file.extractall(directory, filter="data")
    compileall.compile_dir(directory / "antidrift", quiet=1)  # once, instead of in each test's copy
    return directory


@pytest.fixture
def installation(repo, release_root, tmp_path, monkeypatch):
    site_directory = tmp_path.resolve() / "site"
    release = Installation(repo, site_directory, release_root)
    # The release can take a file that it scans between truncation and write as the baseline.
    monkeypatch.setattr(Repo, "writes_atomically", True)
    monkeypatch.setenv("PYTHONPATH", str(site_directory))
    command = [sys.executable, "-P", "-c", "import antidrift; print(*antidrift.__path__)"]
    assert subprocess.check_output(command, text=True).strip() == str(release.package_directory)
    return release


@pytest.fixture(params=["stopped daemon", "running daemon"])
def upgrade(request, installation):
    """A function that upgrades the package and leaves the new daemon running. Until then, the release runs."""
    if request.param == "stopped daemon":
        yield installation.upgrade_with_stopped_daemon
    else:
        yield installation.upgrade_with_running_daemon
    assert "Traceback" not in installation.read_new_daemon_log()
