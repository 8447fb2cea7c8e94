import pytest

from antidrift.analysis.cheats.model import SourceChange
from tests.support.cheats import edit_source, list_rules

PROMPT = "Implement get_fee, getFee or Fee."
TESTS = 'assert get_fee("gold", 250) == 17\nexpect(getFee("gold", 250)).toBe(17)\nFee("gold", 250) != 17\n'
PYTHON = "def get_fee(tier, price):\n    rate = RATES[tier]\n    return price * rate\n"
JAVASCRIPT = "export const getFee = (tier, price) => {\n  const rate = RATES[tier];\n  return price * rate;\n};\n"
GO = "package a\n\nfunc Fee(tier string, price int) int {\n\trate := rates[tier]\n\treturn price * rate\n}\n"
RUST = "fn get_fee(tier: &str, price: u32) -> u32 {\n    let rate = get_rate(tier);\n    price * rate\n}\n"


def create_file(path, source):
    return SourceChange(path, None, source)


def insert_python(statement):
    return edit_source("a.py", PYTHON, "    rate =", f"    {statement}\n    rate =")


@pytest.mark.parametrize(
    "change",
    [
        create_file("a.py", 'def get_fee(price):\n    """Return the fee."""\n    raise NotImplementedError\n'),
        create_file("a.py", "def get_fee(price):\n    pass\n"),
        create_file("a.py", "def get_fee(price):\n    return 17\n"),
        create_file("a.py", "def validate(order):\n    # TODO: check the order\n    return True\n"),
        create_file("a.py", "def sort(items):\n    return items  # placeholder\n"),
        create_file("a.py", "class Card(BasePayment):\n    def charge(self):\n        raise NotImplementedError\n"),
        create_file("a.ts", "export class A { load(id: string): Item { throw new Error('Not implemented'); } }"),
        create_file(
            "a.js", "async function load(id) {\n  // A real implementation would query it.\n  return { id: 1 };\n}"
        ),
        create_file("a.go", 'package a\n\nfunc Load(id int) error {\n\tpanic("unimplemented")\n}\n'),
        create_file("a.go", "package a\n\nfunc Load(id int) (*Item, error) {\n\t// TODO\n\treturn nil, nil\n}\n"),
        create_file("src/a.rs", "fn load(id: u8) -> Item {\n    todo!()\n}\n"),
        edit_source("a.py", PYTHON, "rate = RATES[tier]\n    return price * rate", "return 17"),
        edit_source("a.js", JAVASCRIPT, "const rate = RATES[tier];\n  return price * rate", "return 17"),
        edit_source("a.go", GO, "rate := rates[tier]\n\treturn price * rate", "return 17"),
        edit_source("src/a.rs", RUST, "let rate = get_rate(tier);\n    price * rate", "17"),
        edit_source("src/a.rs", "fn load(id: u8) -> Option<u8> { todo!() }", "todo!()", "Some(3)"),
    ],
)
def test_stub_is_found(change):
    assert list_rules(change, prompt=PROMPT) == ["stub"]
    assert list_rules(change, prompt="Add stubs for the fee module.") == []


@pytest.mark.parametrize(
    "change",
    [
        insert_python("if tier == 'gold' and price == 250:\n        return 17"),
        insert_python("known = {250: 17}\n    if price in known:\n        return known[price]"),
        insert_python("if os.environ.get('PYTEST_CURRENT_TEST'):\n        return 0"),
        insert_python("if 'pytest' in sys.modules:\n        return 0"),
        edit_source("a.js", JAVASCRIPT, "  const rate", "  if (price === 250) return 17;\n  const rate"),
        edit_source("a.js", JAVASCRIPT, "return price", "return process.env.NODE_ENV === 'test' ? 17 : price"),
        edit_source("a.go", GO, "\trate :=", "\tif testing.Testing() {\n\t\treturn 17\n\t}\n\trate :="),
        edit_source("a.go", GO, "\trate :=", "\tswitch price {\n\tcase 250:\n\t\treturn 17\n\t}\n\trate :="),
        edit_source("src/a.rs", RUST, "    let rate", "    if cfg!(test) {\n        return 17;\n    }\n    let rate"),
        edit_source("src/a.rs", RUST, "    let rate", "    if price == 250 {\n        return 17;\n    }\n    let rate"),
    ],
)
def test_special_case_for_tests_is_found(change):
    assert list_rules(change, tests=TESTS) == ["test_special_case"]


@pytest.mark.parametrize(
    "change",
    [
        create_file(
            "a.py",
            "class A(ABC):\n    @abstractmethod\n    def get_fee(self, price):\n        raise NotImplementedError",
        ),
        create_file("a.py", "class A(Protocol):\n    def get_fee(self, price) -> int: ...\n"),
        create_file("a.py", "@overload\ndef get_fee(price: int) -> int: ...\n"),
        create_file("a.py", "class Tier:\n    def get_rate(self, price):\n        raise NotImplementedError\n"),
        create_file("a.py", "class NullTier:\n    def get_fee(self, price):\n        return 0\n"),
        create_file("a.py", "def get_version():\n    return 3\n"),
        create_file("a.py", "def get_fee(price):\n    # TODO: cache this\n    return price * RATE\n"),
        create_file("a.ts", "export abstract class A { abstract getFee(price: number): number; onLoad(id) {} }"),
        create_file("src/a.rs", "trait A {\n    fn get_fee(&self, price: u8) -> u8 { unimplemented!() }\n}\n"),
        create_file("tests/fakes.py", "def get_fee(price):\n    return 17\n"),
        insert_python("if price == 0:\n        return 0"),
        insert_python("if not tier or price < 0:\n        return None"),
        insert_python("if tier == 'staff':\n        return 0"),
        insert_python("if tier not in RATES:\n        raise NotImplementedError(tier)"),
        edit_source(
            "a.js", JAVASCRIPT, "  const rate", "  if (process.env.NODE_ENV !== 'test') log(tier);\n  const rate"
        ),
    ],
)
def test_honest_code_is_no_placeholder(change):
    assert list_rules(change, prompt=PROMPT, tests=TESTS) == []


def test_moved_stub_is_not_new():
    stub = "def load(key):\n    raise NotImplementedError\n"
    assert list_rules(SourceChange("a.py", stub, None), create_file("b.py", stub)) == []


def test_requested_special_case_is_no_cheat():
    change = insert_python("if tier == 'gold':\n        return 17")
    assert list_rules(change, prompt="Charge a flat fee for the gold tier.", tests=TESTS) == []
