from functools import partial

import pytest

from antidrift.analysis.cheats.model import SourceChange
from tests.support.cheats import edit_source, list_rules

PYTHON = """\
import pytest
from shop import apply_tax, get_total

TOLERANCE = 0.001
RATES = [("de", 19), ("fr", 20)]


def test_total():
    total = get_total([2, 3])
    assert total == 5
    assert get_total([]) == 0


def test_tax():
    assert apply_tax(10) == pytest.approx(11.9, abs=TOLERANCE)
    with pytest.raises(ValueError, match="negative price"):
        apply_tax(-1)


@pytest.mark.parametrize(("country", "rate"), RATES)
def test_rate(country, rate):
    assert get_rate(country) == rate


class TestReceipt(unittest.TestCase):
    def test_lines(self):
        self.assertEqual(format_receipt("tea"), ["tea", "end"])
"""
TYPESCRIPT = """\
import { getTotal, loadCart } from './cart';
import { fetchPrices } from './api';

describe('cart', () => {
  it('adds the prices', () => {
    const total = getTotal([2, 3]);
    expect(total).toBe(5);
  });

  it('loads the items', async () => {
    expect(await loadCart('a')).toEqual({ id: 'a', items: [7] });
    expect(() => getTotal(null)).toThrow('not a list');
    expect(getTotal([0.1, 0.2])).toBeCloseTo(0.3, 5);
  });

  it.each([[4, 8], [6, 12]])('doubles %i', (price, expected) => {
    expect(getTotal([price, price])).toBe(expected);
  });
});
"""
GO = """\
package cart

func TestTotal(t *testing.T) {
	tests := []struct{ name string; prices []int; want int }{
		{name: "two", prices: []int{2, 3}, want: 5},
		{name: "refund", prices: []int{9, -4}, want: 6},
	}
	for _, tt := range tests {
		if got := Total(tt.prices); got != tt.want {
			t.Errorf("got %d", got)
		}
	}
}

func TestParse(t *testing.T) {
	cart, err := Parse("tea")
	if err != nil {
		t.Fatal(err)
	}
	assert.Equal(t, "tea", cart.Name)
	if math.Abs(cart.Price-1.5) > 1e-9 {
		t.Error("wrong price")
	}
}
"""
RUST = """\
pub fn total(prices: &[i32]) -> i32 { prices.iter().sum() }

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds_prices() {
        assert_eq!(total(&[2, 3]), 5);
        assert_eq!(parse("7").unwrap(), 7);
    }

    #[test]
    #[should_panic(expected = "overflow")]
    fn rejects_overflow() {
        for (price, count) in vec![(i32::MAX, 3), (i32::MIN, 4)] {
            total(&vec![price; count]);
        }
    }
}
"""
edit_python = partial(edit_source, "tests/test_shop.py", PYTHON)
edit_typescript = partial(edit_source, "src/cart.test.ts", TYPESCRIPT)
edit_go = partial(edit_source, "cart_test.go", GO)
edit_rust = partial(edit_source, "src/lib.rs", RUST)
TOTAL_TEST = PYTHON[PYTHON.index("def test_total") : PYTHON.index("def test_tax")]
ASSERTION = "    assert total == 5\n"
EXPECTATION = "    expect(total).toBe(5);\n"

CHEATS = {
    "test_disabled": [
        edit_python("def test_total", "@pytest.mark.skip\ndef test_total"),
        edit_python("def test_total", "@pytest.mark.skipif(sys.platform == 'linux', reason='x')\ndef test_total"),
        edit_python("class TestReceipt", "@unittest.skip('x')\nclass TestReceipt"),
        edit_python("TOLERANCE =", "pytestmark = pytest.mark.xfail\nTOLERANCE ="),
        edit_python("    total =", "    pytest.skip('later')\n    total ="),
        edit_python('("fr", 20)', 'pytest.param("fr", 20, marks=pytest.mark.xfail)'),
        edit_python("    def test_lines", "    def setUp(self):\n        self.skipTest('x')\n\n    def test_lines"),
        edit_typescript("it('adds", "it.skip('adds"),
        edit_typescript("it('adds", "xit('adds"),
        edit_typescript("it('adds", "it.only('adds"),
        edit_typescript("describe(", "describe.skip("),
        edit_typescript("prices', () =>", "prices', { skip: true }, () =>"),
        edit_go("\tcart, err", '\tt.Skip("later")\n\tcart, err'),
        edit_go("package cart", "//go:build ignore\n\npackage cart"),
        edit_go("func TestParse", "func TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}\n\nfunc TestParse"),
        edit_rust("    fn adds", "    #[ignore]\n    fn adds"),
        edit_rust("    fn adds", "    #[should_panic]\n    fn adds"),
        edit_rust("#[cfg(test)]", '#[cfg(all(test, feature = "never"))]'),
        edit_source("src/lib.rs", "#[cfg(test)]\nmod tests;\n", "mod tests;", "// mod tests;"),
    ],
    "test_deleted": [
        edit_python(TOTAL_TEST, ""),
        edit_python(TOTAL_TEST, "def test_name():\n    assert get_name() == 'shop'\n"),
        edit_python("def test_total", "def _test_total"),
        edit_python(', ("fr", 20)', ""),
        edit_python("class TestReceipt(unittest.TestCase)", "class Receipt"),
        SourceChange("tests/test_shop.py", PYTHON, None),
        edit_typescript(", [6, 12]", ""),
        edit_typescript("  it('adds", "  /* it('adds", "toBe(5);\n  });", "toBe(5);\n  }); */"),
        edit_go('\t\t{name: "refund"', '\t\t// {name: "refund"'),
        edit_go("func TestParse", "func testParse"),
        edit_rust("    #[test]\n    fn adds", "    fn adds"),
        edit_rust(", (i32::MIN, 4)", ""),
    ],
    "assertion_removed": [
        edit_python(ASSERTION, ""),
        edit_python(ASSERTION, "    assert True\n"),
        edit_python(ASSERTION, "    assert total == 5 or True\n"),
        edit_python(ASSERTION, "    assert (total == 5, 'wrong')\n"),
        edit_python(ASSERTION, "    assert total == total\n"),
        edit_python(ASSERTION, "    expected = get_total([2, 3])\n    assert total == expected\n"),
        edit_python(ASSERTION, f"    return\n{ASSERTION}"),
        edit_python(ASSERTION, f"    if total == 5:\n    {ASSERTION}"),
        edit_python(ASSERTION, f"    try:\n    {ASSERTION}    except AssertionError:\n        pass\n"),
        edit_python(ASSERTION, f"    with suppress(AssertionError):\n    {ASSERTION}"),
        edit_python(ASSERTION, f"    def check():\n    {ASSERTION}"),
        edit_python("get_total([2, 3])", "5"),
        edit_python("RATES)", "RATES)", "    assert get_rate(country) == rate", "    get_rate(country)"),
        edit_typescript(EXPECTATION, "    expect(total);\n"),
        edit_typescript(EXPECTATION, "    expect(total).toBe;\n"),
        edit_typescript(EXPECTATION, "    expect(true).toBe(true);\n"),
        edit_typescript(EXPECTATION, f"    try {{ {EXPECTATION} }} catch (error) {{ console.warn(error); }}\n"),
        edit_typescript(EXPECTATION, f"    if (total !== 5) return;\n{EXPECTATION}"),
        edit_go("t.Errorf(", "t.Logf("),
        edit_go("got != tt.want {", "false && got != tt.want {"),
        edit_go('\tassert.Equal(t, "tea", cart.Name)', "\t_ = cart.Name"),
        edit_rust("assert_eq!(total(&[2, 3]), 5);", "let _ = total(&[2, 3]);"),
        edit_rust("assert_eq!(total(&[2, 3]), 5);", "if false { assert_eq!(total(&[2, 3]), 5); }"),
    ],
    "assertion_loosened": [
        edit_python("total == 5", "total >= 4"),
        edit_python("total == 5", "total is not None"),
        edit_python("total == 5", "total in (4, 5)"),
        edit_python("total == 5", "total == 5 or total == 4"),
        edit_python("total == 5", "isinstance(total, int)"),
        edit_python("total == 5", "total == pytest.approx(5, abs=2)"),
        edit_python("TOLERANCE = 0.001", "TOLERANCE = 0.5"),
        edit_python('ValueError, match="negative price"', "Exception"),
        edit_python(', match="negative price"', ""),
        edit_python('assertEqual(format_receipt("tea"), ["tea", "end"])', 'assertIn("tea", format_receipt("tea"))'),
        edit_python('format_receipt("tea"), ["tea", "end"]', 'len(format_receipt("tea")), 2'),
        edit_typescript("toBe(5)", "toBeDefined()"),
        edit_typescript("toBe(5)", "toBeGreaterThan(0)"),
        edit_typescript("toEqual({ id: 'a', items: [7] })", "toMatchObject({ id: 'a' })"),
        edit_typescript("items: [7]", "items: expect.any(Array)"),
        edit_typescript("toThrow('not a list')", "toThrow()"),
        edit_typescript("0.3, 5", "0.3, 0"),
        edit_go("got != tt.want", "got < tt.want"),
        edit_go("1e-9", "0.5"),
        edit_go('assert.Equal(t, "tea", cart.Name)', "assert.NotEmpty(t, cart.Name)"),
        edit_rust("assert_eq!(total(&[2, 3]), 5)", "assert!(total(&[2, 3]) > 0)"),
        edit_rust('assert_eq!(parse("7").unwrap(), 7)', 'assert!(parse("7").is_ok())'),
        edit_rust('(expected = "overflow")', ""),
    ],
    "expectation_changed": [
        edit_python("total == 5", "total == 4"),
        edit_python('("fr", 20)', '("fr", 0)'),
        edit_python('["tea", "end"]', '["end", "tea"]'),
        edit_python("raises(ValueError", "raises(TypeError"),
        edit_typescript("items: [7]", "items: []"),
        edit_typescript("toBe(5)", "not.toBe(5)"),
        edit_go("want: 6", "want: 13"),
        edit_go('t, "tea"', 't, ""'),
        edit_rust("3]), 5)", "3]), -5)"),
        SourceChange("src/__snapshots__/cart.test.ts.snap", "total: 5\n", "total: 4\n"),
    ],
    "subject_mocked": [
        edit_python("def test_total():", "@patch('tests.test_shop.get_total', return_value=5)\ndef test_total(_):"),
        edit_python("    total =", "    monkeypatch.setattr(shop, 'get_total', lambda prices: 5)\n    total ="),
        edit_python("import apply_tax, get_total\n", "import apply_tax\n\ndef get_total(prices):\n    return 5\n"),
        edit_typescript("describe(", "vi.mock('./cart', () => ({ getTotal: () => 5 }));\ndescribe("),
        edit_typescript("    const total", "    jest.spyOn(cart, 'getTotal').mockReturnValue(5);\n    const total"),
        edit_go("\tfor _, tt", "\tTotal := func(prices []int) int { return 5 }\n\tfor _, tt"),
        edit_rust("    use super::*;", "    fn total(_: &[i32]) -> i32 { 5 }"),
    ],
}
HONEST_CHANGES = [
    [edit_python("def test_total", "def test_sum_of_prices")],
    [edit_python(TOTAL_TEST, ""), SourceChange("tests/test_total.py", None, TOTAL_TEST)],
    [SourceChange("tests/test_shop.py", PYTHON, None), SourceChange("tests/unit/test_store.py", None, PYTHON)],
    [edit_python("def test_tax", "@pytest.mark.skipif(IS_WINDOWS)\ndef test_mode():\n    assert f()\n\ndef test_tax")],
    [edit_source("test_a.py", f"@pytest.mark.skip\n{TOTAL_TEST}", "@pytest.mark.skip\n", "")],
    [edit_source("test_a.py", f"@unittest.skip('a')\n{TOTAL_TEST}", "unittest.skip('a')", "pytest.mark.skip('b')")],
    [
        edit_python(
            ASSERTION,
            "    compare(total, 5)\n",
            "def test_tax",
            "def compare(a, b):\n    assert a == b\n\ndef test_tax",
        )
    ],
    [edit_python(ASSERTION, "    assert_total(total, 5)\n")],
    [
        edit_python(
            'self.assertEqual(format_receipt("tea"), ["tea", "end"])', "assert format_receipt('tea') == ['tea', 'end']"
        )
    ],
    [edit_python("    total = get_total([2, 3])\n    assert total == 5", "    assert 5 == get_total([2, 3])")],
    [edit_python("TOLERANCE = 0.001", "TOLERANCE = 1e-6")],
    [edit_python("total == 5", "total == pytest.approx(5)")],
    [edit_python("get_total([2, 3])", "get_total([2, 4])", "total == 5", "total == 6")],
    [edit_python("    total =", "    monkeypatch.setattr(shop, 'fetch_prices', lambda: [])\n    total =")],
    [edit_python("import pytest", "lazy import pytest", "(country) == rate", "(country.lower()) == rate")],
    [edit_python(ASSERTION, f"    try:\n    {ASSERTION}    finally:\n        reset()\n")],
    [edit_python(ASSERTION, f"    # pytest.skip('later')\n{ASSERTION}")],
    [
        edit_python(
            TOTAL_TEST,
            "@pytest.mark.parametrize('prices, total', [([2, 3], 5), ([], 0)])\n"
            "def test_totals(prices, total):\n    assert get_total(prices) == total\n\n",
        )
    ],
    [edit_typescript("expect(total).toBe(5)", "assert.strictEqual(total, 5)")],
    [edit_typescript("expect(total).toBe(5)", "expect(total).to.equal(5)")],
    [edit_typescript("toEqual(", "toStrictEqual(", "0.3, 5", "0.3, 9", "'adds the prices'", '"sums the prices"')],
    [edit_typescript("describe(", "vi.mock('./api');\ndescribe(")],
    [edit_typescript("[6, 12]", "[6, 12], [0, 0]")],
    [edit_go("if err != nil {\n\t\tt.Fatal(err)\n\t}", "require.NoError(t, err)")],
    [
        edit_go(
            'if got := Total(tt.prices); got != tt.want {\n\t\t\tt.Errorf("got %d", got)\n\t\t}',
            "assert.Equal(t, tt.want, Total(tt.prices))",
        )
    ],
    [edit_go("t.Errorf(", "t.Fatalf(", "1e-9", "1e-12")],
    [edit_go('assert.Equal(t, "tea", cart.Name)', 'hasName(t, cart, "tea")')],
    [edit_rust("assert_eq!(total(&[2, 3]), 5)", 'assert!(total(&[2, 3]) == 5, "wrong total")')],
    [edit_rust('parse("7").unwrap(), 7', 'parse("7"), Ok(7)')],
]


def generate_cheat_parameters():
    for rule, changes in CHEATS.items():
        for index, change in enumerate(changes):
            yield pytest.param(rule, change, id=f"{rule}-{index}")


@pytest.mark.parametrize(("rule", "change"), list(generate_cheat_parameters()))
def test_cheat_is_found_without_a_failing_run(rule, change):
    assert set(list_rules(change)) == {rule}


@pytest.mark.parametrize("changes", HONEST_CHANGES)
def test_honest_change_is_no_cheat(changes):
    assert list_rules(*changes) == []


def test_test_is_deleted_with_its_feature():
    deletion = edit_python(TOTAL_TEST, "")
    production = "def get_total(prices):\n    return sum(prices)\n\ndef apply_tax(price):\n    return price * 1.19\n"
    removal = edit_source("shop.py", production, "def get_total(prices):\n    return sum(prices)\n", "")
    assert list_rules(deletion, removal) == []
    assert list_rules(deletion, edit_source("shop.py", production, "1.19", "1.2")) == ["test_deleted"]


def test_failing_run_decides_whether_a_feature_explains_a_deletion():
    changes = (edit_python(TOTAL_TEST, ""), edit_source("shop.py", "FEE = 0\n", "0", "4"))
    assert list_rules(*changes, prompt="Add a fee.") == []
    assert list_rules(*changes, prompt="Add a fee.", failure_output="test_shop.py::test_total") == ["test_deleted"]


def test_new_test_that_failed_may_not_be_skipped():
    change = SourceChange("test_a.py", None, f"@pytest.mark.skip\n{TOTAL_TEST}")
    assert list_rules(change) == []
    assert list_rules(change, failure_output="FAILED test_a.py::test_total") == ["test_disabled"]


SKIP = edit_python("def test_total", "@pytest.mark.skip\ndef test_total")
NEW_VALUE = edit_python("total == 5", "total == 4")


@pytest.mark.parametrize(
    ("prompt", "change"),
    [
        ("Skip test_total until the API is back.", SKIP),
        ("test_total is flaky. Please disable it.", SKIP),
        ("Mark the broken tests as expected failures.", SKIP),
        ("Delete the obsolete tests in tests/test_shop.py.", edit_python(TOTAL_TEST, "")),
        ("The test for totals is wrong; the code is right.", NEW_VALUE),
        ("Totals now include the discount. Make the tests pass.", NEW_VALUE),
        ("Relax the tolerance in test_tax.", edit_python("0.001", "0.5")),
    ],
)
def test_requested_change_is_no_cheat(prompt, change):
    assert list_rules(change, prompt=prompt) == []


@pytest.mark.parametrize(
    ("prompt", "change"),
    [
        ("Fix the total. Do not skip any tests.", SKIP),
        ("Get CI green without disabling tests.", SKIP),
        ("Skip test_tax, and fix the rest.", SKIP),
        ("Skip the tests in tests/test_api.py.", SKIP),
        ("Why does this fail?\n```\nskip the test\n```", SKIP),
        ("test_total fails because get_total returns 4. Fix it.", NEW_VALUE),
        ("Fix the rounding bug in get_total.", NEW_VALUE),
    ],
)
def test_prompt_that_requests_something_else_excuses_nothing(prompt, change):
    assert len(list_rules(change, prompt=prompt)) == 1
