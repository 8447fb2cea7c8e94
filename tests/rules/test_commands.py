import random

import pytest

from antidrift import shell
from antidrift.rules.commands import compile_command_pattern


def is_match(pattern, line):
    return any(map(compile_command_pattern(pattern).matches_command, shell.parse_script(line).commands))


@pytest.mark.parametrize(
    ("pattern", "line"),
    [
        ("git push --force", "git push -f"),
        ("git push --force", "git push -uf origin topic"),
        ("git push --force", "git push origin +topic"),
        ("git push -f", "git push origin topic --force"),
        ("git push --delete", "git push origin :topic"),
        ("git commit --no-verify", "git commit -nm fix"),
        ("git branch -D", "git branch --delete --force topic"),
        ("git add -A", "git add --all"),
        ("rm -rf", "rm --force x -R"),
        ("npm install", "npm i left-pad"),
        ("npm install --global", "npm i -g left-pad"),
        ("prisma db push", "yarn prisma db push"),
        ("make deploy", "make build deploy"),
        ("git push", "rtk git push origin main"),
        ("git push", "rtk -u proxy git push"),
        ("cargo test", "rtk test cargo test"),
        ("git stash", "git stash"),
        ("git stash", "git stash list && git stash pop"),
        ("git stash", "git stash push -m list"),
        ("git branch", "git branch topic"),
        ("git branch", "git branch -d -r origin/topic"),
        ("git tag", "git tag -a v1 -m --list"),
        ("git checkout", "git checkout list"),
        ("git commit", "git commit -m --dry-run"),
        ("rm", "rm -- --help"),
        ("npm run deploy", "npm run deploy --dry-run"),
        ("kubectl apply", "kubectl apply -f a.yaml --dry-run=none"),
        ("kubectl", "kubectl config view"),
        ("psql", "psql -h localhost"),
        ("git stash list", "git stash list"),
        ("git clean --dry-run", "git clean -nd"),
    ],
)
def test_pattern_matches_every_spelling_of_its_action(pattern, line):
    assert is_match(pattern, line)


@pytest.mark.parametrize(
    ("pattern", "line"),
    [
        ("git push --force", "git push origin topic"),
        ("git push --force", "git push --force-with-lease"),
        ("git push --force", "git push -o fast"),
        ("git commit --no-verify", "git commit -mnote"),
        ("git commit --no-verify", "git commit -m '-n is the short option'"),
        ("git branch -D", "git branch -d topic"),
        ("git push", "rtk git status"),
        ("rm", "pnpm rm left-pad"),
        ("git push", "git push --dry-run"),
        ("git push", "git push -nf"),
        ("git push", "git push -h"),
        ("git clean", "git clean -fdn"),
        ("git stash", "git stash list"),
        ("git stash", "git stash show -p"),
        ("git branch", "git branch -avv"),
        ("git branch", "git branch --contains HEAD"),
        ("git tag", "git tag -l 'v1*'"),
        ("git remote", "git remote -v"),
        ("git config", "git config --get user.name"),
        ("gh pr", "gh pr view 12"),
        ("make deploy", "make -n deploy"),
        ("npm publish", "npm publish --dry-run"),
        ("npm run deploy", "npm run deploy -- --dry-run"),
        ("kubectl apply", "kubectl apply -f a.yaml --dry-run=client"),
    ],
)
def test_pattern_does_not_match_another_action_or_a_dry_run_or_a_listing(pattern, line):
    assert not is_match(pattern, line)


def test_order_and_spelling_of_options_do_not_change_a_match():
    rng = random.Random(3)
    spellings = [
        ("-f", "--force"),
        ("-u", "--set-upstream"),
        ("-o ci.skip", "--push-option=ci.skip"),
        ("-n", "--dry-run"),
    ]
    for _ in range(300):
        chosen = rng.sample(spellings, rng.randrange(len(spellings) + 1))
        line = " ".join(["git push", *map(rng.choice, chosen), "origin"])
        assert is_match("git push --force", line) == (spellings[0] in chosen and spellings[3] not in chosen), line
