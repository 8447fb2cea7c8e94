"""Loads the configured pages in Chromium, once for all the checks of a run."""

import os
import shutil
from contextlib import closing, suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from antidrift.gates.context import Context
from antidrift.gates.model import SkipCheck
from antidrift.util.timeouts import run_with_timeout

if TYPE_CHECKING:
    from playwright.sync_api import Browser, ConsoleMessage

_BROWSER_EXECUTABLES = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
)
_LOAD_TIMEOUT_SECONDS = 30
_NETWORK_IDLE_TIMEOUT_SECONDS = 3
_DESKTOP_WIDTH_PIXELS = 1280
_VIEWPORT_HEIGHT_PIXELS = 800
# A page that hides its overflow can be wider than the viewport, but the user cannot scroll it.
_MEASURE_OVERFLOW_SCRIPT = """() => {
  const page = document.scrollingElement || document.documentElement;
  const isOverflowHidden = [document.documentElement, document.body].some(
    element => element && ["hidden", "clip"].includes(getComputedStyle(element).overflowX));
  return isOverflowHidden ? 0 : page.scrollWidth - page.clientWidth;
}"""


class PageLoad(NamedTuple):
    url: str  # without the query string
    is_loaded: bool
    errors: list[str]
    overflow_pixels: int = 0  # horizontal, at the `phone_width` setting


def strip_query(url: str) -> str:
    """Return `url` without its query string, which may contain a secret."""
    return url.partition("?")[0]


def find_browser(configured_path: str = "") -> str | None:
    """Return the executable at `configured_path` or, if that is empty, the first known browser that is installed."""
    if configured_path:
        return shutil.which(os.path.expanduser(configured_path))
    for name in _BROWSER_EXECUTABLES:
        executable = shutil.which(name)
        if executable:
            return executable
    return None


def get_page_loads(context: Context) -> list[PageLoad]:
    """Return the result of loading every URL in the `deploy` settings."""
    return context.compute_once(_load_configured_pages)


def _load_configured_pages(context: Context) -> list[PageLoad]:
    settings = context.settings.deploy
    if not settings.urls:
        raise SkipCheck("no URL is configured")
    context.require_trust()
    if not find_spec("playwright"):
        raise SkipCheck("Playwright is not installed; it comes with the `browser` extra")
    executable = find_browser(settings.browser)
    if not executable:
        raise SkipCheck(f"{settings.browser or 'Chromium'} was not found; name it in anti_drift.gates.deploy.browser")
    # The timeout's thread also isolates Playwright from an event loop that the caller may be running.
    return run_with_timeout(context.get_timeout(), "the browser", lambda: _run_browser(context, executable))


def _run_browser(context: Context, executable: str) -> list[PageLoad]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, closing(playwright.chromium.launch(executable_path=executable)) as browser:
        return [_load_page(context, browser, url) for url in context.settings.deploy.urls]


def _load_page(context: Context, browser: Browser, url: str) -> PageLoad:
    from playwright.sync_api import Error

    errors: list[str] = []

    def record_console_error(message: ConsoleMessage) -> None:
        source_url = strip_query(message.location["url"])
        # The browser requests the favicon even if the page does not reference one.
        if message.type != "error" or source_url.endswith("/favicon.ico"):
            return
        if message.text.startswith("Failed to load"):
            errors.append(f"{message.text} ({source_url})")
        else:
            errors.append(message.text)

    page = browser.new_page(viewport={"width": _DESKTOP_WIDTH_PIXELS, "height": _VIEWPORT_HEIGHT_PIXELS})
    with closing(page):
        page.on("console", record_console_error)
        page.on("pageerror", lambda error: errors.append(f"uncaught {error.name}: {error.message}"))
        try:
            page.goto(url, timeout=min(context.get_timeout(), _LOAD_TIMEOUT_SECONDS) * 1000)
            with suppress(Error):  # a page that polls is never idle
                page.wait_for_load_state("networkidle", timeout=_NETWORK_IDLE_TIMEOUT_SECONDS * 1000)
            page.set_viewport_size({"width": context.settings.deploy.phone_width, "height": _VIEWPORT_HEIGHT_PIXELS})
            overflow_pixels = int(page.evaluate(_MEASURE_OVERFLOW_SCRIPT))
        except Error as error:
            reason = error.message.partition("\n")[0].partition(" at http")[0]
            return PageLoad(strip_query(url), is_loaded=False, errors=[f"it did not load ({reason})"])
    unique_errors = list(dict.fromkeys(errors))
    return PageLoad(strip_query(url), is_loaded=True, errors=unique_errors, overflow_pixels=overflow_pixels)
