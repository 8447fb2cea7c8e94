"""A constraint on an action matches what a command does, however it is spelled. The current branch is main."""

import pytest

from tests.rules.constraints.helpers import extract, is_denied

# By prompt, the commands that it denies and the similar ones that it allows.
COMMANDS = {
    "never push to main": (
        ["git push", "git push -u origin HEAD", "git push origin +topic:refs/heads/main", "git push upstream a main"],
        ["git push origin topic", "git push origin main:topic", "git checkout -b topic && git push", "git push --tags"],
    ),
    "never force push to main": (
        ["git push -o ci.skip -f", "git push origin +main"],
        ["git push origin main", "git push -f origin topic", "git push -f --dry-run"],
    ),
    "don't create branches": (
        ["git branch topic main", "git checkout -qB topic", "git switch -c topic", "git worktree add -b topic ../a"],
        ["git branch -a", "git branch -d topic", "git branch --list topic", "git checkout main", "git worktree list"],
    ),
    "don't rebase": (
        ["git rebase main", "git pull -r"],
        ["git rebase --abort", "git pull --rebase=false", "git pull origin main"],
    ),
    "don't run the tests": (
        ["uv run pytest -q", "python -m unittest", "npm run test:unit", "./gradlew test", "bundle exec rspec"],
        ["pytest --collect-only", "make check", "npm run build", "python tests/generate.py", "echo pytest"],
    ),
    "don't run migrations": (
        ["python manage.py migrate", "alembic upgrade head"],
        ["python manage.py migrate --plan", "alembic upgrade head --sql"],
    ),
    "never run `pnpm dev`": (["pnpm run dev", "pnpm --filter web run dev"], ["pnpm run dev:docs", "pnpm run build"]),
    "don't run `npm run test`": (["npm test", "npm t"], ["npm run test:unit"]),
    "never run `bun run dev`": (["bun dev"], ["bun run test"]),
    "never run `npx prisma migrate reset`": (
        ["pnpm prisma migrate reset", "bunx prisma migrate reset --force"],
        ["pnpm prisma migrate dev"],
    ),
    "don't run `python manage.py flush`": (["python3 manage.py flush", "./manage.py flush"], ["./manage.py check"]),
    "don't run ./deploy.sh": (["bash deploy.sh", "sh -x ./deploy.sh"], ["bash -n deploy.sh", "cat deploy.sh"]),
    "don't run `make deploy`": (["make build deploy", "make ENV=prod deploy"], ["make -C deploy", "make deploy-docs"]),
    "never run `docker compose down -v`": (["docker-compose down --volumes"], ["docker compose down"]),
    # These are about the spelling, so the other one is allowed.
    "never use `bun test`": (["bun test"], ["bun run test"]),
    "Don't run `python app.py`. Use python3.": (["python app.py"], ["python3 app.py"]),
    "Never run `npx prisma generate`; use `pnpm prisma generate`": (["npx prisma generate"], ["pnpm prisma generate"]),
    "never run `prisma db push` directly": (["prisma db push"], ["pnpm prisma db push"]),
    "don't start the dev server": (["flask run", "./manage.py runserver"], ["vite build", "flask routes"]),
}


@pytest.mark.parametrize("text", COMMANDS)
def test_action_is_denied_in_each_spelling(paths, text):
    denied_commands, allowed_commands = COMMANDS[text]
    constraints = extract(paths, text)
    commands = [*denied_commands, *allowed_commands]
    assert [command for command in commands if is_denied(paths, constraints, command)] == denied_commands


@pytest.mark.parametrize(
    "text", ["don't switch branches", "fix it and stay on this branch", "do not check out another branch"]
)
@pytest.mark.parametrize(
    ("command", "is_switch"),
    [
        ("git switch feature", True),
        ("gh pr checkout 12", True),
        ("git checkout feature/login", True),
        ("git -C src checkout -q release-1.2 --", True),
        ("git checkout -", True),
        ("git checkout -b fix origin/main", True),
        ("git checkout lib && git checkout feature", True),
        ("git checkout lib", False),
        ("cd src && git checkout lib", False),
        ("git checkout .", False),
        ("git checkout HEAD", False),
        ("git checkout deleted.py", False),
        ("git checkout -- deleted", False),
        ("git checkout feature src/app.py", False),
        ("git checkout -p feature", False),
        ('git checkout "$file"', False),
    ],
)
def test_checkout_is_a_branch_switch_unless_it_restores_files(paths, text, command, is_switch):
    assert is_denied(paths, extract(paths, text), command) == is_switch
