"""Renders a report as HTML. Every interpolated string has its unprintable characters and its markup escaped."""

from datetime import UTC, datetime

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from antidrift import __version__
from antidrift.outputs import summaries
from antidrift.review import texts
from antidrift.sessions.report.sources import GATE_STATISTICS_DAYS, Report
from antidrift.util.text import escape_unprintable, format_count, format_line


def render_report(report: Report) -> str:
    environment = Environment(
        loader=PackageLoader("antidrift.sessions.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_finalize_value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        format_alert_name=summaries.format_alert_name,
        format_count=format_count,
        format_file_progress=summaries.format_file_progress,
        format_line=format_line,
        format_local_time=_format_local_time,
        format_time_progress=summaries.format_time_progress,
    )
    environment.globals["texts"] = texts
    return environment.get_template("report.html").render(
        report=report,
        generated_at=datetime.now(UTC).isoformat(),
        version=__version__,
        gate_statistics_days=GATE_STATISTICS_DAYS,
    )


def _finalize_value(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return escape_unprintable(value)
    return value


def _format_local_time(timestamp: str, time_format: str = "%H:%M:%S") -> str:
    return datetime.fromisoformat(timestamp).astimezone().strftime(time_format)
