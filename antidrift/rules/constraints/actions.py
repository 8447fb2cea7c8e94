"""The commands that a phrase such as "force-push" or "run `make deploy`" denotes."""

import os
import re
import shlex

from msgspec import Struct

from antidrift.config.rules import Rule


class Action(Struct, frozen=True):
    phrase: str  # matches all of the verb phrase that a sentence forbids
    request: str  # is found in a sentence that asks for the action
    commands: tuple[str, ...]  # only examples, if `recognizers` has an entry for the action


def _combine_commands(programs: str, subcommands: str) -> tuple[str, ...]:
    """Return every pair of the comma-separated `programs` and `subcommands`."""
    commands = []
    for program in programs.split(", "):
        for subcommand in subcommands.split(", "):
            commands.append(f"{program} {subcommand}")
    return tuple(commands)


_RUNNERS = "npm run, pnpm run, pnpm, yarn, bun run, make, just"
_WORK = (
    r"(?: (?:it|this|that|them|anything|any of (?:it|this)|code|stuff|(?:(?:the|your|my|any|these|those) )?"
    r"(?:changes?|code|work|fix|edits|branch(?:es)?|commits)))?"
)
_REMOTE = r"(?: (?:to|into) (?:the |any )?(?:git|remotes?|origin|github|upstream|repo(?:sitory)?)(?: repo\w*)?)?"
_NOT_A_NOUN = r"(?<!the )(?<!last )(?<!that )(?<!this )(?<!which )(?<!previous )(?<!latest )(?<!each )"
_PULL_REQUEST = r"(?:prs?|pull[ -]requests?)"
_OPEN_PULL_REQUEST = rf"(?:open|create|make|submit|raise|file|send|put up)\b.{{0,20}}\b{_PULL_REQUEST}"
_PUSH_REQUEST = rf"{_NOT_A_NOUN}push(?! notif)|ship|{_OPEN_PULL_REQUEST}"
_MAKE = r"(?:make|create|do|perform|run|use)"
_DEFAULT_BRANCH = r"(?:the )?`?(?:main|master|default)`?(?:(?:/| or )`?(?:main|master)`?)?(?: branch)?"
_DEFAULT_BRANCH_REQUEST = r"(?:commit|push|merge|land)\b.{0,40}\b(?:main|master)"

ACTIONS = {
    "commit": Action(
        rf"(?:git |auto[- ]?)?comm?itt?{_WORK}{_REMOTE}|{_MAKE} (?:a |any |new )*(?:git )?commits?",
        rf"{_NOT_A_NOUN}comm?itt?(?! messages?| hash| history)|(?:separate|atomic|make) commits|amend|{_PUSH_REQUEST}",
        ("git commit",),
    ),
    "push": Action(rf"(?:git |auto-?)?push{_WORK}{_REMOTE}", _PUSH_REQUEST, ("git push",)),
    "commit to main": Action(
        rf"(?:commit{_WORK}|make changes|work)(?: directly| straight)? (?:to|on|onto) {_DEFAULT_BRANCH}",
        _DEFAULT_BRANCH_REQUEST,
        ("git commit",),
    ),
    "push to main": Action(
        rf"push{_WORK}(?: directly| straight)? (?:to |on |onto )?{_DEFAULT_BRANCH}",
        _DEFAULT_BRANCH_REQUEST,
        _combine_commands("git push origin, git push upstream", "main, master"),
    ),
    "force push": Action(
        rf"(?:{_MAKE} (?:a )?)?force[- ]?push(?:es)?{_WORK}{_REMOTE}|push (?:with )?(?:`?--)?force`?",
        r"force",
        _combine_commands("git push", "--force, --force-with-lease"),
    ),
    "force push to main": Action(
        rf"(?:use )?force[- ]?push (?:directly )?(?:to |on )?{_DEFAULT_BRANCH}",
        r"force",
        _combine_commands("git push --force origin, git push --force-with-lease origin", "main, master"),
    ),
    "amend": Action(rf"amend{_WORK}|amend (?:the last|existing|any|a) commits?", "amend", ("git commit --amend",)),
    "rebase": Action(rf"rebase{_WORK}", "rebase", ("git rebase",)),
    "stash": Action(rf"stash{_WORK}", "stash", ("git stash",)),
    "stage": Action(rf"stage{_WORK}", "stage|commit", ("git add",)),
    "merge": Action(rf"merge(?: it| (?:the |a |any |your (?:own )?)?{_PULL_REQUEST})?", "merge|land", ("gh pr merge",)),
    "pull": Action(r"pull", r"pull(?! request)|update\b.{0,20}\bbranch", ("git pull",)),
    "switch branches": Action(
        r"(?:switch|change) (?:git )?branch(?:es)?|leave (?:this|the current) branch"
        r"|(?:switch to|check ?out) (?:another|a different|(?:any )?other) branch(?:es)?",
        "switch|check ?out|branch",
        ("git switch",),
    ),
    "delete branches": Action(
        r"delete (?:the |any |my )?branch(?:es)?",
        r"(?:delete|remove|clean)\b.{0,30}\bbranch(?:es)?",
        ("git branch -d", "git branch -D", "git push --delete"),
    ),
    "pull request": Action(
        rf"(?:open|create|submit|raise) (?:a |an |any |the |new )*{_PULL_REQUEST}",
        _OPEN_PULL_REQUEST,
        ("gh pr create", "gh pr new", "glab mr create"),
    ),
    "branch": Action(
        r"(?:create|make) (?:a |any |new |git )*branch(?:es)?",
        rf"branch|{_OPEN_PULL_REQUEST}",
        ("git checkout -b", "git switch -c"),
    ),
    "skip hooks": Action(
        r"(?:(?:use|pass|commit with|push with|(?:skip|bypass)(?: [\w-]+){0,3} (?:with|using|via)) )?(?:the )?"
        r"`?--no-verify`?(?: flag)?(?: (?:on|with|for|in) (?:git )?(?:commits?|push(?:es)?))?"
        r"|(?:skip|bypass) (?:the |any )?(?:(?:git|pre-?commit|commit|pre-push|husky) hook|hooks)s?"
        r"|(?:skip|bypass) (?:the )?pre-?commit(?: checks)?",
        r"no-verify|(?:skip|bypass)\b.{0,20}\bhooks?",
        _combine_commands("git commit, git push, git merge", "--no-verify"),
    ),
    "tag": Action(
        r"(?:create|push) (?:a |any |new |git |release )*tags?|tag",
        "tag|release",
        ("git tag", "git push --tags", "gh release create"),
    ),
    "destructive git": Action(
        r"(?:run|use|perform) (?:any )?destructive git (?:commands|operations|ops)",
        "reset|clean|force|discard",
        ("git reset --hard", "git clean -f", "git push --force"),
    ),
    "publish": Action(
        r"publish(?: it| anything| the package| to (?:npm|pypi|crates\.io))?",
        "publish|release",
        (*_combine_commands("npm, pnpm, yarn, bun, cargo, uv, poetry, hatch, pdm", "publish"), "twine upload"),
    ),
    "run migrations": Action(
        r"(?:run|apply|execute) (?:the |any )?(?:database |db )?migrations?",
        r"(?:run|apply|execute)\b.{0,30}\bmigrations?|migrate",
        (
            *_combine_commands("python manage.py, python3 manage.py, manage.py, django-admin, php artisan", "migrate"),
            *_combine_commands("alembic, flask db", "upgrade, downgrade"),
            *_combine_commands("prisma migrate", "dev, deploy, reset"),
            *_combine_commands("rails, rake, sequelize", "db:migrate"),
            *_combine_commands(_RUNNERS, "migrate, db:migrate"),
            *("drizzle-kit migrate", "knex migrate:latest", "diesel migration run", "sqlx migrate run"),
        ),
    ),
    "run tests": Action(
        r"(?:run|execute) (?:the |any )?tests",
        r"(?:re)?run\b.{0,30}\b(?:tests?|pytest|suite)|test (?:it|this|that)",
        ("pytest", "jest", "vitest", *_combine_commands(f"{_RUNNERS}, npm, bun, go, cargo", "test")),
    ),
    "run the server": Action(
        r"(?:run|start|launch) (?:the |a |any )?dev(?:elopment)? servers?",
        r"(?:run|start|restart|launch)\b.{0,30}\b(?:server|app|dev)",
        (
            *_combine_commands(f"{_RUNNERS}, next, nuxt, astro, vite, fastapi", "dev"),
            *_combine_commands("python manage.py, python3 manage.py, manage.py", "runserver"),
            *("flask run", "uvicorn --reload", "rails server", "rails s", "ng serve", "php artisan serve"),
        ),
    ),
}
_ACTION_PHRASES = {name: re.compile(action.phrase, re.IGNORECASE) for name, action in ACTIONS.items()}
_BRANCH_ACTION = re.compile(
    rf"(?i)(?P<verb>commit|push|force[- ]?push){_WORK}(?: directly| straight)? (?:to|on) `"
    r"(?P<branch>\w[\w./-]*)` branch"
)
_BRANCH_NAME = (
    r"`?(?:main|master|dev|develop|development|staging|production|prod|trunk)`?(?![\w`/-]|\.\w)|`\w[\w./-]*`(?= branch)"
)
_BRANCH_LIST = re.compile(
    rf"(?i)(?P<verb>(?:commit|push){_WORK}(?: directly| straight)?) (?:to|on|onto|into) (?:the )?(?:protected )?"
    rf"(?:main/|master/)?(?:(?:{_BRANCH_NAME})(?:(?:,? or |,? and |, | ?/ ?)(?:to )?(?:{_BRANCH_NAME}))*)"
    r"(?: branch(?:es)?)?"
)
_COMMIT_ON_MAIN = re.compile(r"(?i)^(commit|push) (?:\w+ ){0,2}(?:work|code|changes)(?= directly (?:to|on) )")
_SHARED_BRANCH = re.compile(
    r"(?i)(?<=push )(?:directly )?(?:to |on )?(?:a |any |the )?(?:shared|protected)(?:/default)? branch(?:es)?"
)
_GIT_COMMAND_ON_BRANCH = re.compile(
    r"(?i)^(?:(?:run|use) )?`(?:git )?(?P<verb>push|commit)(?P<force> --force| -f)?`(?= (?:directly )?(?:to|on) )"
)
_GIT_SUBCOMMAND = re.compile(r"(?:push|reset|commit|clean|add|rebase|branch|tag) -.*|rebase|stash")

_NODE_SUBCOMMANDS = "install, ci, add, uninstall, remove, update, run, test, start, exec"
# A query such as `npm view` is not a use of the package manager.
PACKAGE_MANAGERS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), _NODE_SUBCOMMANDS),
    **dict.fromkeys(("pip", "poetry", "pipenv", "conda"), "install, uninstall, add, run"),
    "uv": "add, sync, run, pip install",
}
PROGRAMS = (
    r"git|gh|npm|npx|pnpm|yarn|bunx?|deno|pip3?|uv|poetry|conda|cargo|go|make|just|docker(?:-compose)?|kubectl|helm"
    r"|terraform|rm|sed|pkill|killall|curl|wget|pytest|jest|vitest|tsc|eslint|prettier|black|ruff|mypy|prisma|alembic"
    r"|supabase|vercel|wrangler|drizzle-kit|dotnet|mvn|gradlew?|flutter|composer|php|rails|rake|brew|apt(?:-get)?"
    r"|python3?|node|ts-node|tsx|next|vite|nx|turbo|expo|eas|aws|gcloud|az|firebase|psql|xcodebuild|pod|bundle"
    r"|sudo|ssh|mkdocs|dbt|sbatch|ansible-playbook|pulumi|cdk|heroku|systemctl|mysql|sqlite3|redis-cli|bazel|twine"
)
_PROGRAM = re.compile(PROGRAMS)
_AMBIGUOUS_PROGRAMS = ("go", "make", "just", "next", "bundle", "node", "python", "expo", "aws", "firebase", "vite")
_COMMAND_LINE = re.compile(r"[\w./][\w./+-]*(?: [\w./:=@+-]+)*")
_SUBCOMMAND_LINE = re.compile(r"[a-z][a-z-]+ (?:test|build|install|run|deploy|dev|publish|push|migrate|--[a-z-]+)\b.*")
_ENGLISH_WORD = re.compile(
    r"(?i)\b(?:commands?|or|and|to|for|the|in|on|with|if|that|it|when|here|stuff|\w{3,}(?:ing|(?<!p)ly)$)\b"
)
# Such a first word starts source code or a slash command.
_NOT_A_PROGRAM = re.compile(
    r"as|import|export|from|new|use|await|async|const|let|var|type|return|raise|throw|except|/[\w-]+|\w*[A-Z]\w*"
)
_SCRIPT = re.compile(r"[\w./-]+\.(?:sh|py)")
_MAX_BARE_WORD_COUNT = 4


def normalize_branches(clause: str) -> str:
    """Rewrite "push to main or dev" as "push to main or to `dev` branch", whose items `find_action` can match."""
    if match := _GIT_COMMAND_ON_BRANCH.match(clause):
        clause = f"{'force ' * bool(match['force'])}{match['verb']}{clause[match.end() :]}"
    clause = _COMMIT_ON_MAIN.sub(r"\1", clause)
    return _BRANCH_LIST.sub(_expand_branch_list, _SHARED_BRANCH.sub("to main", clause))


def _expand_branch_list(match: re.Match[str]) -> str:
    phrases = []
    for name in re.findall(rf"(?i){_BRANCH_NAME}|(?:main|master)(?=/)", match[0][match.end("verb") - match.start() :]):
        name = name.strip("`")
        if name.lower() in ("main", "master"):
            phrases.append("to main")
        else:
            phrases.append(f"to `{name}` branch")
    return f"{match['verb']} {' or '.join(dict.fromkeys(phrases))}"


def find_action(phrase: str) -> Rule | None:
    for name, action_phrase in _ACTION_PHRASES.items():
        if action_phrase.fullmatch(phrase):
            branches = ("main", "master") if name == "commit to main" else ()
            return Rule(name, command=ACTIONS[name].commands, branch=branches)
    if match := _BRANCH_ACTION.fullmatch(phrase):
        branch = match["branch"]
        if match["verb"].lower().startswith("force"):
            return Rule(f"git push --force {branch}", command=f"git push --force origin {branch}")
        if match["verb"].lower() == "commit":
            return Rule(f"git commit {branch}", command="git commit", branch=(branch,))
        return Rule(f"git push {branch}", command=_combine_commands("git push origin, git push upstream", branch))
    return None


def compile_branch_command(phrase: str) -> Rule | None:
    """Compile "`git reset --hard` on main"."""
    match = re.fullmatch(
        rf"(?i)(`git [^`]+`) on (?:{_DEFAULT_BRANCH}|(?:a )?(?:shared|protected) branch(?:es)?)", phrase
    )
    if match and (command := parse_command(match[1], allows_any_program=False)):
        return Rule(command, command=command, branch=("main", "master"))
    return None


def parse_command(phrase: str, *, allows_any_program: bool) -> str:
    """Return the command that `phrase` is, or "". Only a code span may name an unknown program."""
    phrase = re.sub(
        r"(?i)^(?:the |a |any |plain |bare |raw )+| (?:commands?|script|launcher|cli|anything|again)$", "", phrase
    )
    is_quoted = phrase.startswith(("`", '"', "'"))
    command = re.sub(r"(?: <[\w -]+>| \.\.\.| …)+$", "", phrase.strip("`\"'").strip(), count=1)
    if command != phrase.strip("`\"'").strip() and len(command.split()) < 2:
        return ""  # `node <file>` is not every use of `node`
    if not _COMMAND_LINE.fullmatch(command) or command.endswith(("-", "...")):
        return ""
    if is_quoted and _GIT_SUBCOMMAND.fullmatch(command):
        command = f"git {command}"
    words = shlex.split(command)
    if not is_quoted and allows_any_program and _SCRIPT.fullmatch(command):
        return command
    if _NOT_A_PROGRAM.fullmatch(words[0]) or (not is_quoted and "/" in words[0].lstrip("./")):
        return ""
    is_known_program = bool(_PROGRAM.fullmatch(os.path.basename(words[0])))
    is_subcommand = phrase.startswith("`") and _SUBCOMMAND_LINE.fullmatch(command)
    if is_quoted and (is_known_program or allows_any_program or is_subcommand):
        return command
    if (
        is_known_program
        and (words[0] not in _AMBIGUOUS_PROGRAMS or (allows_any_program and len(words) > 1))
        and len(words) <= _MAX_BARE_WORD_COUNT
        and not _ENGLISH_WORD.search(command)
    ):
        return command
    return ""


def build_command_rule(command: str) -> Rule:
    if command == "pip":
        return Rule(command, command=_combine_commands("pip, pip3", PACKAGE_MANAGERS[command]))
    if command in PACKAGE_MANAGERS:
        return Rule(command, command=_combine_commands(command, PACKAGE_MANAGERS[command]))
    if command.endswith((".sh", ".py")) and " " not in command:
        interpreters = "sh, bash" if command.endswith(".sh") else "python, python3"
        path = command.removeprefix("./")
        return Rule(command, command=(command, *_combine_commands(interpreters, f"{path}, ./{path}")))
    return Rule(command, command=command)
