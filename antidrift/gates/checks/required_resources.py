"""The `resources` check: the files, programs and environment variables that the work needs must be present."""

import os
import shutil
from collections.abc import Sequence

from antidrift.gates.check import Check, FunctionCheck, build_finding, define_check
from antidrift.gates.context import Context
from antidrift.gates.model import Finding, SkipCheck
from antidrift.util.text import format_list


def resources(files: Sequence[str] = (), programs: Sequence[str] = (), variables: Sequence[str] = ()) -> Check:
    """Return a check that `files` exist, `programs` are on PATH, and the environment `variables` are set."""

    def run_check(context: Context) -> Finding:
        if not (files or programs or variables):
            raise SkipCheck("no resources are configured")
        missing_by_label = {
            "missing": [path for path in files if not (context.working_directory / os.path.expanduser(path)).exists()],
            "not on PATH": [name for name in programs if not shutil.which(name)],
            "not set": [name for name in variables if not os.environ.get(name)],
        }
        problems = []
        for label, names in missing_by_label.items():
            if names:
                problems.append(f"{label}: {format_list(names)}")
        return build_finding(problems, "all resources are present", "Provide them, or ask the user to.")

    return FunctionCheck("resources", run_check)


@define_check("resources", hard=True)
def check_resources(context: Context) -> Finding:
    settings = context.settings.resources
    return resources(settings.files, settings.programs, settings.variables)(context)
