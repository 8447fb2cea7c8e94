import pytest

from antidrift.shell import compute_effects


def get_effects(line):
    return compute_effects(line, "/repo", "/home/dev")


def format_paths(paths):
    return " ".join(path.removeprefix("/repo/") for path in paths)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("echo x > a; echo y >> b 2> c; ls &> d >| e", "a b c d e"),
        ("> a", "a"),
        ("{ echo x; } > a", "a"),
        ("ls > /dev/null 2>&1 >&2 < a", ""),
        ("cat > a <<END\nx > b\nEND", "a"),
        ("cat <<END > a\nx\nEND", "a"),
        ("echo x | sudo tee -a a b", "a b"),
        ("sed -i 's/x/y/' a b", "a b"),
        ("sed -i '' -e 's/x/y/' -e p a", "a"),
        ("sed -Ei.bak 's/x/y/' a", "a"),
        ("sed -i 's/x/y/' .env", ".env"),
        ('sed -i .bak "s/$X/y/" a', "a"),
        ("sed -n p a", ""),
        ("perl -0pi -e 's/x/y/' a", "a"),
        ("perl -i -pe 's/x/y/' a", "a"),
        ("perl -Mstrict -e 'print' a", ""),
        ("awk -i inplace '{print}' a", "a"),
        ("yq -i '.x = 1' a", "a"),
        ("cp a b", "b"),
        ("cp -r src/a dir/", "dir/a"),
        ("cp a b dir", "dir/a dir/b"),
        ("cp -t dir a", "dir/a"),
        ("cp ../a .", "a"),
        ("cp $X b", "b"),
        ("ln -s ../a", "a"),
        ("install -m 755 a bin/b", "bin/b"),
        ("rsync -a a/ b/", "b"),
        ("mv a b", "a b"),
        ("rm -rf -- -a *.pyc", "-a *.pyc"),
        ("rm a.{py,js}", "a.py a.js"),
        ("touch -d now a; truncate -s 0 b; dd if=x of=c", "a b c"),
        ("chmod +x a; chmod -x b; chmod -R 755 c", "a b c"),
        ("curl -sLo a url; curl --output=b url; curl -o - url; wget -O c url", "a b c"),
        ("sort -o a b", "a"),
        ("mkdir -p a", ""),
        ("git rm a; git rm --cached b; git rm -n c", "a"),
        ("git -C sub mv a b", "sub/a sub/b"),
        ("git -C sub status > a", "a"),
        ("apply_patch <<'E'\n*** Begin Patch\n*** Add File: a\n+x\n*** Update File: b c\n*** End Patch\nE", "a b c"),
        ("git apply <<'E'\n--- a/x\n+++ b/x\n@@ -1 +1 @@\nE", "x"),
        ("cd sub && touch a ../b", "sub/a b"),
        ("(cd sub; touch a); touch b", "sub/a b"),
        ("cd sub | cat; touch a", "a"),
        ("bash -c 'cd sub; touch a'; touch b", "sub/a b"),
        ("cd sub; cd -; touch a", "a"),
        ("pushd sub; touch a; popd; touch b", "sub/a b"),
        ("cd; touch a", "/home/dev/a"),
        ("cd $X; touch a /b", "/b"),
        ("env -C sub touch a", "sub/a"),
        ('touch ~/a "$HOME/b" ${PWD}/c', "/home/dev/a /home/dev/b c"),
        ("touch '~/a' '$HOME'", "~/a $HOME"),
        ('D=src; export F="$D/a"; echo x > "$F"', "src/a"),
        ("D=~/x; touch $D/a", "/home/dev/x/a"),
        ("F=a; F=$(mktemp); touch $F", ""),
        ("F=a touch $F", ""),
        ("F=a; read F; touch $F", ""),
        ("F=a; for F in $X; do touch $F; done", ""),
        ("for F in a b; do sed -i s/x/y/ $F; done", "a b"),
        ("for F in a b; do G=$F.bak; (mv $F $G); done", "a a.bak b b.bak"),
        ("for D in a b; do for F in x y; do touch $D/$F; done; done; touch c", "a/x a/y b/x b/y c"),
        ("for F; do touch $F a; done", "a"),
        ("touch $X/a $(pwd)/b", "b"),
        ("find . -exec rm {} +", ""),
        ("ls | xargs -I F cp F F.bak", ""),
        ("ls | xargs cp a", ""),
        ("python script.py", ""),
    ],
)
def test_writes_are_resolved_from_redirects_and_arguments(line, expected):
    assert format_paths(get_effects(line).writes) == expected


def test_removes_include_move_sources():
    effects = get_effects("rm a; mv b dir/; git mv c d; touch e")
    assert format_paths(effects.removes) == "a b c"
    assert effects.moves == (("/repo/b", "/repo/dir/b"), ("/repo/c", "/repo/d"))
    assert set(effects.removes) < set(effects.writes)


def test_apply_patch_can_delete_and_move():
    effects = get_effects(
        "apply_patch <<'E'\n*** Begin Patch\n*** Delete File: a\n*** Update File: b\n*** Move to: c\nE"
    )
    assert format_paths(effects.removes) == "a b"
    assert effects.moves == (("/repo/b", "/repo/c"),)


@pytest.mark.parametrize(
    ("line", "restores"),
    [
        ("git restore a b", "a b"),
        ("git restore -s HEAD~1 a", "a"),
        ("git restore --staged a", ""),
        ("git restore --staged --worktree a", "a"),
        ("git checkout -- a", "a"),
        ("git checkout main a", "a"),
        ("git checkout .", "/repo"),
        ("git checkout main", ""),
        ("git checkout -b topic main", ""),
    ],
)
def test_git_restores_are_also_writes(line, restores):
    assert format_paths(get_effects(line).restores) == format_paths(get_effects(line).writes) == restores


LINES_BY_FLAG = {
    "reads_only": [
        "cat a | head -5",
        "cd sub && rg -n x . 2>/dev/null || echo none",
        "sed -n '1,20p' a",
        "sed -n '/new x/,/view y/p' a",
        "awk '$1 > 2 {print $1}' a",
        "find . -name '*.py' -exec grep -l x {} +",
        "ls | xargs wc -l",
        "git status; git -C sub log -3; git branch -a; git stash list; git config user.name",
        "gh pr view 1",
        "node --version",
        "for f in *.py; do wc -l $f; done",
    ],
    "checks_only": [
        "pytest -q 2>&1 | tail",
        "pytest | tee log",
        "cd web && npm test && npx tsc",
        "ruff format --check .",
        "cargo fmt -- --check",
        "gofmt -l .",
        "npm run format:check",
        "sleep 5; cat log",
    ],
    "formats": [
        "black . && pytest",
        "uv run ruff format; ruff check --fix",
        "npx prettier --write .",
        "pnpm eslint --fix .",
        "gofmt -s -w a.go",
        "cargo fmt",
        "biome check --write",
        "npm run format",
        "npm run lint:fix",
        "npm run lint -- --fix",
        "make fmt",
        "make fmt test",
        "scripts/format",
        "pre-commit run -a",
        "git ls-files | xargs black",
    ],
    "imports": ["git switch main && git pull && pytest", "git stash pop", "git rebase main", "gh pr checkout 1"],
    "none": [
        "cat a > b",
        "sed -i s/x/y/ a",
        "sed -n 'w out' a",
        "sed 's/x/y/w out' a",
        "awk '{print > \"out\"}' a",
        "find . -delete",
        "find . -exec rm {} +",
        "echo $(rm a)",
        "git branch topic",
        "git config user.name x",
        "git commit -m x",
        "gh api -X POST x",
        "./cat a",
        "$X",
        "cat 'open",
        "python script.py",
        "npm ci",
        "npm install test",
        "make clean",
        "echo x > a; black .",
        "black . && git pull",
        "git pull && npm install",
    ],
}


def list_flag_cases():
    cases = []
    for flag, lines in LINES_BY_FLAG.items():
        cases += [(flag, line) for line in lines]
    return cases


@pytest.mark.parametrize(("flag", "line"), list_flag_cases())
def test_line_sets_only_the_expected_flag(flag, line):
    assert {name for name in LINES_BY_FLAG if getattr(get_effects(line), name, False)} == {flag} - {"none"}


@pytest.mark.parametrize("line", ["sleep 5 && curl x", "wait", "gh run watch 1", "gh pr checks --watch", "tail -f log"])
def test_waiting_command_is_not_read_only(line):
    assert get_effects(line).waits
    assert not get_effects(line).reads_only


def test_sleep_as_an_argument_does_not_wait():
    assert not get_effects("grep sleep a").waits
