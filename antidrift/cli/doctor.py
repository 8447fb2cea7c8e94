"""`antidrift doctor`."""

import sys

import click

from antidrift.cli.common import find_current_workspace, json_option, print_json, print_text

_RESULT_COLORS = {"pass": "green", "warn": "yellow", "fail": "red"}


@click.command("doctor")
@json_option
def diagnose_workspace(as_json: bool) -> None:
    """Check that everything works. Exits 1 if not."""
    import msgspec

    from antidrift.daemon.diagnostics import run_diagnostics

    diagnostics = run_diagnostics(find_current_workspace())
    is_healthy = all(diagnostic.result != "fail" for diagnostic in diagnostics)
    if as_json:
        print_json({"healthy": is_healthy, "checks": msgspec.to_builtins(diagnostics)})
    else:
        for diagnostic in diagnostics:
            color = _RESULT_COLORS[diagnostic.result]
            print_text(f"{diagnostic.result}  {diagnostic.name}: {diagnostic.message}", color)
            if diagnostic.fix:
                print_text(f"      Fix: {diagnostic.fix}")
    if not is_healthy:
        sys.exit(1)
