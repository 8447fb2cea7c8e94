"""The `console` and `overflow` checks: the deployed pages must work in a browser."""

from antidrift.gates.browser import get_page_loads
from antidrift.gates.check import build_finding, define_check
from antidrift.gates.context import Context
from antidrift.gates.model import Finding, SkipCheck
from antidrift.util.masking import format_excerpt

_OVERFLOW_TOLERANCE_PIXELS = 1


@define_check("console", hard=True)
def check_console(context: Context) -> Finding:
    problems = []
    for page in get_page_loads(context):
        for error in page.errors:
            problems.append(f"{page.url}: {format_excerpt(error)}")
    return build_finding(problems, "no errors in the browser's console")


@define_check("overflow", hard=False)
def check_overflow(context: Context) -> Finding:
    loaded_pages = [page for page in get_page_loads(context) if page.is_loaded]
    if not loaded_pages:
        raise SkipCheck("no page loaded")
    width = context.settings.deploy.phone_width
    problems = []
    for page in loaded_pages:
        if page.overflow_pixels > _OVERFLOW_TOLERANCE_PIXELS:
            problems.append(f"{page.url} is {page.overflow_pixels} px too wide at {width} px")
    return build_finding(problems, f"no page scrolls sideways at {width} px")
