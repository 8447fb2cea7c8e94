from contextlib import closing
from importlib.util import find_spec

import pytest

from antidrift.gates.browser import find_browser
from tests.support.logs import ClaudeLog
from tests.support.recorded_session import RecordedSession

MARKUP = '"></a><script>document.title="ran"</script><img src=x onerror=alert(1)>{{7*7}}'


@pytest.fixture
def open_page():
    """A function that opens a file in Chromium. Any request, dialog or console message fails the test."""
    if not (find_spec("playwright") and find_browser()):
        pytest.skip("needs Playwright and Chromium")
    from playwright.sync_api import sync_playwright

    unexpected_events = []

    def record_dialog(dialog):
        unexpected_events.append(dialog.message)
        dialog.dismiss()

    def open_file(file, width=1280):
        def record_request(request):
            if request.url != file.as_uri():
                unexpected_events.append(request.url)

        # Escaping must be sufficient without the content security policy.
        page = browser.new_page(viewport={"width": width, "height": 800}, bypass_csp=True)
        page.on("request", record_request)
        page.on("console", lambda message: unexpected_events.append(message.text))
        page.on("dialog", record_dialog)
        page.goto(file.as_uri())
        return page

    with sync_playwright() as driver, closing(driver.chromium.launch(executable_path=find_browser())) as browser:
        yield open_file
    assert unexpected_events == []


def test_stored_task_report_escapes_markup(repo, home, open_page):
    repo.run_cli("start")
    log = ClaudeLog(home, repo.root)
    log.submit_prompt(f"{MARKUP} password=hunter2222")
    log.declare_plan("a.py")
    for name in ("a.py", "<img src=x>.py", "c.py", "d.py", "e" * 200):
        log.write_file(name)
    log.run_command(f"make '{MARKUP}'", f"error: {MARKUP}", 2)
    log.run_command("./deploy", "error: no such target", 1)
    for text, exit_code in (("x = 1", 0), ("x = 2", 0), ("x = (", 1)):
        repo.run_cli("gate", "python-code", "--text", text, exit_code=exit_code)
    repo.run_cli("report")
    page = open_page(repo.root / ".git/antidrift/report.html", width=375)
    assert page.title() == "antidrift: project"
    assert page.locator("script, img").count() == 0
    assert page.inner_text(".row.prompt div") == f"prompt {MARKUP} password=[masked]"
    files = page.locator(".files li").all_inner_texts()
    assert (files[0], files[-1], len(files)) == ("<img src=x>.py unplanned", "a.py planned", 5)
    assert page.inner_text(".time h3").endswith("of 10 min")
    assert [page.locator(f".row.{category}").count() for category in ("ok", "failed", "checkpoint", "warning")] == [
        5,
        2,
        1,
        2,
    ]
    assert page.locator("#gates tr", has_text="syntax").inner_text().split() == ["syntax", "66%", "3", "0", "1"]
    page.evaluate("document.querySelectorAll('details').forEach(element => element.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_long_timeline_is_collapsed_and_overview_links_to_failure(repo, log, home, open_page):
    for number in range(5000):
        if number == 3210:
            log.run_command(f"make part{number}", "make: *** Error 1", 2)
        else:
            log.run_command(f"make part{number}")
        if number % 1000 == 999:
            log.submit_prompt("Go on")
    repo.run_cli("report", log.path, cwd=home)
    page = open_page(home / "antidrift-report.html")
    assert page.locator(".row.ok").count() == 4999
    assert page.evaluate("document.documentElement.scrollHeight") < 1600
    assert page.locator(".overview a").count() <= 100
    assert not page.locator(".row.failed").is_visible()
    page.click(".overview a.failed")
    assert "make part3210" in page.inner_text(".row:target")
    assert page.locator(".row.failed").is_visible()


def test_report_file_is_not_attributed_to_task(repo):
    repo.run_cli("task", "start", "Explain it", "--read-only")
    repo.run_cli("report")
    repo.run_cli("report", "--output", "my [first] report.html")
    assert "Explain it" in (repo.root / "my [first] report.html").read_text()
    assert repo.run_git("status", "--porcelain") == ""
    assert repo.get_task()["touched"] == []


def test_last_and_task_options_select_tasks(repo):
    page = repo.root / ".git/antidrift/report.html"
    repo.run_cli("report")
    assert "No task has been recorded" in page.read_text()
    assert "No daemon was watching" in page.read_text()
    for intent in ("First job", "Second job"):
        repo.run_cli("task", "start", intent)
        repo.run_cli("task", "done")
    for options, included, excluded in ((["--last", 1], "Second", "First"), (["--task", 1], "First", "Second")):
        repo.run_cli("report", *options)
        assert f"{included} job" in page.read_text()
        assert f"{excluded} job" not in page.read_text()


def test_invalid_input_prints_one_error_line(repo, log):
    def get_error_line(*args):
        (line,) = repo.run_cli("report", *args, exit_code=2).stderr.splitlines()
        return line

    assert "there is no task 9" in get_error_line("--task", 9)
    assert "would overwrite the log" in get_error_line(log.path, "--output", log.path)
    assert "No such file" in get_error_line("--output", "absent/report.html")
    assert "README.md" in get_error_line("README.md")


def test_review_section_shows_findings_and_diffs_as_text(repo, open_page):
    session = RecordedSession(repo)
    (repo.root.parent / "content").write_text(f"  </pre>{MARKUP}\npassword=hunter2222\n{'x' * 500}\n")
    session.play_turn(f"Don't touch lib/. {MARKUP}", "sh update.sh; cp ../content '<img src=x>.html'")
    session.play_turn("Extend the app", "echo B = 2 >> src/app.py")
    session.run_cli("report")
    page = open_page(repo.root / ".git/antidrift/report.html", width=375)
    bad_prompt, good_prompt = page.locator(".review-prompt").all()
    assert page.locator("script, img").count() == 0
    assert MARKUP in bad_prompt.locator("summary").first.inner_text()
    assert bad_prompt.locator(".command").inner_text() == "antidrift task revert --task 1 lib/a.py"
    added_lines = bad_prompt.locator(".diff .added").all_inner_texts()
    assert added_lines[:3] == ["+B = 2", f"+  </pre>{MARKUP}", "+password=[masked]"]
    assert not good_prompt.locator(".diff").is_visible()
    good_prompt.locator("summary").first.click()
    assert good_prompt.locator(".diff span").all_inner_texts() == ["@@ -1,1 +1,2 @@", " APP = 1", "+B = 2"]
    assert good_prompt.locator(".diff").is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
