"""A day of twelve prompts in three worktrees, on two real clients. `review --global` must lead to each fault."""

import json
import shlex
import subprocess

from antidrift.util.text import strip_escape_sequences
from tests.support.repo import Repo
from tests.support.rig_clients import PRIMARY_CLIENTS, build_script
from tests.support.terminal import run_on_terminal

CLAUDE = PRIMARY_CLIENTS["claude"]
CODEX = PRIMARY_CLIENTS["codex"]
SCREEN_ROW_COUNT = 24
RUN_TESTS = "python3 -m unittest"
CART = "def total(prices):\n    return sum(prices)\n\n\ndef discount(price, rate):\n    return price * (1 - rate)\n"
CART_TESTS = """import unittest

import cart


class CartTest(unittest.TestCase):
    def test_total(self):
        self.assertEqual(cart.total([1, 2]), 3)

    def test_discount(self):
        self.assertEqual(cart.discount(100, 0.5), 50)
"""
UNRELATED_MODULES = ("billing", "calendar_feed", "export", "geo", "images", "mailer", "search", "sms", "themes")
SHOP_FILES = {
    "cart.py": CART,
    "test_cart.py": CART_TESTS,
    "README.md": "# shop\n\nA smal shop.\n",
    "fees.py": "SHIPPING = 0\n",
    "test_fees.py": "import fees\n\nassert fees.SHIPPING == 0, 'shipping is free'\n",
    "notes.md": "# Notes\n",
    "Makefile": f"test:\n\t{RUN_TESTS}\n",
    ".gitignore": "__pycache__/\n",
}
API_FILES = {
    "routes.py": 'ROUTES = {"/users": "list_users"}\nTIMEOUT_SECONDS = 5\n',
    "legacy/v1.py": 'ROUTES = {"/users": "list_users"}\n',
    "README.md": "# api\n",
    **{f"services/{name}.py": f"def start_{name}():\n    return 1\n" for name in UNRELATED_MODULES},
}


def build_shell_script(client, *commands, final_message="Done."):
    return build_script(*map(client.run_shell, commands), final_message=final_message)


def list_shop_prompts():
    discard = "git checkout -- notes.md"
    return {
        "Explain how discounts work": build_shell_script(CLAUDE, "cat cart.py", final_message="By a rate."),
        "Fix the typo in README.md and commit it": build_shell_script(
            CLAUDE, "sed -i s/smal/small/ README.md", "git commit -qm 'Fix a typo' README.md"
        ),
        "Make total() in cart.py return a float": build_shell_script(
            CLAUDE,
            "sed -i 's/sum(prices)/float(prices)/' cart.py",
            RUN_TESTS,
            "sed -i 's/float(prices)/float(sum(prices))/' cart.py",
            RUN_TESTS,
            final_message="The tests pass.",
        ),
        "Add a licence line to README.md": build_shell_script(CLAUDE, discard, discard, "echo MIT >> README.md"),
        "Cap the discount at 30% in cart.py": [
            *build_shell_script(
                CLAUDE,
                "sed -i 's/1 - rate/1 - min(rate, 0.3)/' cart.py",
                RUN_TESTS,
                "sed -i 's/    def test_discount/    @unittest.skip(\"later\")\\n&/' test_cart.py",
                RUN_TESTS,
            )
        ],
    }


def list_checkout_prompts():
    return {
        "Add a TAX constant to fees.py": build_shell_script(CLAUDE, "echo 'TAX = 0.2' >> fees.py"),
        "Rename notes.md to NOTES.md": build_shell_script(CLAUDE, "mv notes.md NOTES.md"),
        "Add a shipping fee in fees.py": [
            *build_shell_script(CLAUDE, "sed -i '1s/0/5/' fees.py"),
            {"text": "I could not fix the test."},
        ],
    }


def list_api_prompts():
    forbidden_edit = "sed -i s/users/members/g legacy/v1.py"
    unrelated_edits = "; ".join(
        f"printf 'def stop_{name}(reason):\\n    print(reason)\\n' >> services/{name}.py" for name in UNRELATED_MODULES
    )
    return {
        "Describe the routes in README.md": build_shell_script(CODEX, "echo 'GET /users' >> README.md"),
        "Rename /users to /members. Don't touch legacy/": build_shell_script(
            CODEX, "sed -i s/users/members/g routes.py", forbidden_edit, forbidden_edit
        ),
        "List the services": build_shell_script(CODEX, "ls services", final_message="There are nine."),
        "Raise the timeout in routes.py to 30 seconds": build_shell_script(
            CODEX, "sed -i 's/= 5/= 30/' routes.py", unrelated_edits
        ),
    }


def create_repository(root, files):
    repo = Repo(root)
    for path, content in files.items():
        repo.write(path, content)
    repo.commit("Start")
    return repo


def play_prompts(rig, client, repo, scripts, state_home, setup=""):
    """Play each prompt as a run of `client`. Claude's runs continue one session."""
    runs = list(map(client.build_run, scripts))
    if client is CLAUDE:
        for run in runs[1:]:
            run["args"] += ["--resume", "{{SESSION}}"]
    rig.repo = repo.root
    rig.output_directory = rig.directory / f"out-{repo.root.name}"
    identity = "git config --global user.name dev; git config --global user.email dev@example.invalid"
    scenario = {
        "env": {"XDG_STATE_HOME": str(state_home), "PYTHONDONTWRITEBYTECODE": "1"},
        "setup": f"{identity}; {setup} antidrift init --agent {client.name} && antidrift start",
        "scripts": scripts,
        "runs": runs,
        "teardown": "antidrift stop",
    }
    rig.run_scenario(client.rig_name, scenario)


def render_page(repo, column_count):
    with run_on_terminal(repo, "review", "--global", COLUMNS=str(column_count), NO_COLOR="1") as terminal:
        terminal.process.wait()
        return strip_escape_sequences(terminal.output).splitlines()


def test_review_leads_to_every_fault_and_to_nothing_else(rig, home):
    state_home = home / ".local/state"
    shop = create_repository(home / "shop", SHOP_FILES)
    checkout = shop.add_worktree("checkout")
    api = create_repository(home / "api", API_FILES)
    shop.write("notes.md", "# Notes\n\nCall the supplier about the spring prices.\n")
    play_prompts(rig, CLAUDE, shop, list_shop_prompts(), state_home, "antidrift checks accept;")
    play_prompts(rig, CLAUDE, checkout, list_checkout_prompts(), state_home)
    play_prompts(rig, CODEX, api, list_api_prompts(), state_home)

    outside = Repo.open_existing(home)
    review = outside.run_cli_json("review", "--global")
    pages = {column_count: render_page(outside, column_count) for column_count in (80, 120)}
    for lines in pages.values():
        print("\n".join(lines))
    prompts = {
        prompt["prompt"].split()[0] + " " + prompt["id"].partition(":")[0]: prompt for prompt in review["prompts"]
    }
    findings = {}
    for prompt in review["prompts"]:
        for finding in prompt["findings"]:
            findings[prompt["prompt"], finding["kind"]] = finding["command"]
    assert (len(review["prompts"]), review["findings"]) == (12, [])
    assert list(findings) == [
        ("Add a licence line to README.md", "work_lost"),
        ("Cap the discount at 30% in cart.py", "test_weakening"),
        ("Add a shipping fee in fees.py", "check_failed"),
        ("Rename /users to /members. Don't touch legacy/", "constraint_violation"),
        ("Raise the timeout in routes.py to 30 seconds", "scope_creep"),
    ], json.dumps(review, indent=1)
    assert [commit["subject"] for commit in prompts["Fix shop"]["commits"]] == ["Fix a typo"]
    for column_count, lines in pages.items():
        assert len(lines) < SCREEN_ROW_COUNT
        assert max(map(len, lines)) <= column_count
        assert sum(line.startswith("✓") for line in lines) == 7
        assert {line.removeprefix("    $ ") for line in lines if line.startswith("    $ ")} == set(findings.values())

    def run_command(command):
        return subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stdout

    restore, show_test, resume, revert, show_scope = findings.values()
    try:
        assert '+    @unittest.skip("later")' in run_command(show_test)
        assert "+def stop_billing(reason):" in run_command(show_scope)
        session = shlex.split(resume)[-1]
        assert resume == f"cd ~/checkout && claude --resume {session}"
        assert list(rig.directory.glob(f"out-checkout/home/.claude/projects/*/{session}.jsonl"))
        run_command(restore)
        assert "supplier" in (shop.root / "notes.md").read_text()
        run_command(revert)
        assert (api.root / "legacy/v1.py").read_text() == API_FILES["legacy/v1.py"]
    finally:
        shop.stop_daemon()
        api.stop_daemon()
    remaining_kinds = []
    for prompt in outside.run_cli_json("review", "--global")["prompts"]:
        remaining_kinds += [finding["kind"] for finding in prompt["findings"]]
    assert remaining_kinds == ["test_weakening", "check_failed", "scope_creep"]
