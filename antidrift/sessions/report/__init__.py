"""A self-contained HTML report on stored tasks or on logs."""

from antidrift.sessions.report.rendering import render_report
from antidrift.sessions.report.sources import build_report_from_logs, build_report_from_store

__all__ = ["build_report_from_logs", "build_report_from_store", "render_report"]
