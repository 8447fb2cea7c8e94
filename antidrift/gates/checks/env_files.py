"""The `env-files` check: a commit must not add or change a dotenv file."""

from antidrift.gates.check import build_finding, define_check
from antidrift.gates.context import Context
from antidrift.gates.model import Finding
from antidrift.gates.secret_paths import is_env_file

_SUGGESTION = "Leave it out: unstage it with `git restore --staged`, and add it to .gitignore."


@define_check("env-files", hard=True)
def check_env_files(context: Context) -> Finding:
    problems = [f"{diff.path} would be committed" for diff in context.written_files if is_env_file(diff.path)]
    return build_finding(problems, "no .env file is staged", _SUGGESTION)
