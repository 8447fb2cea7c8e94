"""Runs the examples in docs/install.md, docs/watching.md and docs/alerts.md."""

import json
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from tests.support.polling import wait_until
from tests.support.replay import parse_config_text

PROJECT_ROOT = Path(__file__).parents[2]


def read_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (PROJECT_ROOT / f"docs/{page}.md").read_text(), re.DOTALL)


def run_script(repo, script, shell="sh"):
    result = subprocess.run([shell, "-c", script], cwd=repo.root, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_no_page_installs_the_unrelated_antidrift_package():
    for page in (PROJECT_ROOT / "README.md", *PROJECT_ROOT.glob("docs/*.md")):
        assert not re.search(r"""(pipx?|uv tool|uv pip) install (-\S+ )*["']?antidrift""", page.read_text()), page


def test_watching_page_commands_run(repo):
    repo.run_cli("task", "start", "Explain it")
    for line in "".join(read_code_blocks("watching", "sh")).splitlines():
        assert run_script(repo, line)
    assert "Explain it" in (repo.root / "week.html").read_text()


def test_status_line_examples_print_the_line(repo):
    repo.run_cli("start")
    (prompt,) = read_code_blocks("watching", "bash")
    (settings,) = read_code_blocks("watching", "json")
    assert run_script(repo, f'PS1="> "\n{prompt}eval "echo \\"$PS1\\""', "bash") == "antidrift: no task > \n"
    assert run_script(repo, json.loads(settings)["statusLine"]["command"]) == "antidrift: no task\n"


@pytest.mark.parametrize(
    ("shell", "verification_script"),
    [
        ("bash", "source ~/.bashrc; complete -p antidrift"),
        ("zsh", "autoload -U compinit; compinit -u; source ~/.zshrc; echo $_comps[antidrift]"),
        ("fish", "source ~/.config/fish/completions/antidrift.fish; complete antidrift"),
    ],
)
def test_completion_examples_install_completion(repo, shell, verification_script):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    assert "_antidrift_completion" in run_script(
        repo, read_code_blocks("install", shell)[0] + verification_script, shell
    )


def test_systemd_unit_replaces_a_running_daemon(repo, home):
    (home / ".local/bin").mkdir(parents=True)
    (home / ".local/bin/antidrift").symlink_to(Path(sys.executable).with_name("antidrift"))
    unit = read_code_blocks("install", "ini")[0].replace("%h", str(home)).replace("%f", str(repo.root))
    pre_start_command, start_command = (command.split() for command in re.findall("ExecStart(?:Pre)?=(.*)", unit))
    repo.run_cli("start")
    subprocess.run(pre_start_command, check=True, capture_output=True)
    with subprocess.Popen(start_command, stdout=subprocess.PIPE, text=True) as service:
        try:
            assert "Watching" in service.stdout.readline()
        finally:
            service.terminate()
        assert service.wait() == 0


def test_webhook_example_posts_the_alert(repo, home):
    posts = []

    class WebhookHandler(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response_only(200)
            self.end_headers()

    config_directory = home / ".config/antidrift"
    config_directory.mkdir(parents=True)
    (config_directory / "chat.py").write_text(read_code_blocks("alerts", "python")[0])
    repo.write_config(read_code_blocks("alerts", "toml")[0])
    with HTTPServer(("127.0.0.1", 0), WebhookHandler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        (config_directory / "webhook").write_text(f"http://127.0.0.1:{server.server_port}/hook\n")
        run_script(repo, read_code_blocks("alerts", "sh")[0])
        repo.run_cli("task", "start", "Explain it", "--read-only")
        repo.write("<!channel>")
        (post,) = wait_until(lambda: posts)
    assert post == {
        "text": "antidrift: scope creep in project\n1 file changed under a read-only plan: &lt;!channel&gt;\n"
        "Revert the unplanned files with `antidrift task revert --task 1`,"
        " or expand the plan with `antidrift task expand GLOB --reason TEXT`."
    }


def test_otlp_example_is_valid():
    assert parse_config_text(read_code_blocks("watching", "toml")[0]).anti_drift.otlp.enabled
