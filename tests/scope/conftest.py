import pytest

from antidrift.scope import Request, infer_scope
from antidrift.tree.diffs import read_changes_since
from antidrift.tree.git import Git
from antidrift.workspace import DEFAULT_TASK_FILE

PROJECT_FILES = {
    "shop/cart.py": (
        "from shop.rounding import to_cents\n\n\n"
        "def cart_total(items):\n    return to_cents(sum(item.price for item in items))\n"
    ),
    "shop/rounding.py": "def to_cents(amount):\n    return round(amount, 2)\n",
    "shop/checkout.py": (
        "from shop.cart import cart_total\n\n\ndef charge(card, items):\n    card.debit(cart_total(items))\n"
    ),
    "shop/mailer.py": "import smtplib\n\n\ndef deliver(message):\n    smtplib.SMTP('localhost').send(message)\n",
    "shop/session.py": "LIFETIME = 3600\n\n\ndef expired(session, clock):\n    return session.age(clock) > LIFETIME\n",
    "tests/test_cart.py": "from shop.cart import cart_total\n\n\ndef test_empty():\n    assert cart_total([]) == 0\n",
    "web/banner.ts": "export function showBanner(text: string) {\n  document.title = text\n}\n",
    "web/theme.css": "body {\n  color: black;\n}\n",
    "web/package.json": '{\n  "dependencies": {\n    "preact": "10.1.0"\n  }\n}\n',
    "web/package-lock.json": '{\n  "lockfileVersion": 3\n}\n',
    "worker/queue.go": (
        "package worker\n\nfunc Drain(jobs []Job) {\n\tfor _, job := range jobs {\n\t\tjob.Run()\n\t}\n}\n"
    ),
    "docs/hosting.md": "# Hosting\n\nAny small server will do.\n",
    ".github/workflows/ci.yml": "jobs:\n  build:\n    runs-on: ubuntu-22.04\n",
}


class SampleProject:
    """A small project in three languages, and the edits that several tests share."""

    def __init__(self, repo):
        self.repo = repo
        for path, content in PROJECT_FILES.items():
            repo.write(path, content)
        repo.commit("Open the shop")

    def append_text(self, path, text):
        self.repo.write(path, (self.repo.root / path).read_text() + text)

    def replace_text(self, path, old, new):
        self.repo.write(path, (self.repo.root / path).read_text().replace(old, new))

    def add_coupons(self):
        self.append_text("shop/cart.py", "\n\ndef apply_coupon(total, coupon):\n    return total - coupon.discount\n")

    def edit_unrelated_file(self):
        self.replace_text("shop/mailer.py", "SMTP('localhost')", "SMTP_SSL('relay', timeout=30)")

    def infer_scope(self, *prompts, context=(), earlier_paths=()):
        git = Git(self.repo.root)
        diffs = read_changes_since(git, None, DEFAULT_TASK_FILE)
        return infer_scope(git, Request(prompts, tuple(context), earlier_paths), diffs)


@pytest.fixture
def project(repo):
    return SampleProject(repo)
