"""Each kind of evidence explains a file, while an unrelated file in the same change is flagged."""

import pytest

COUPON_PROMPT = "Let customers apply a coupon to the cart"
UNRELATED_PATHS = ["shop/mailer.py"]


def test_unrelated_file_is_flagged_with_a_reason(project):
    project.add_coupons()
    project.edit_unrelated_file()
    result = project.infer_scope(COUPON_PROMPT)
    assert list(result.explained) == ["shop/cart.py"]
    assert list(result.unplanned) == UNRELATED_PATHS
    assert "request" in result.unplanned["shop/mailer.py"]
    assert not result.skip_reason


@pytest.mark.parametrize(
    "mention",
    ["web/theme.css", "`theme.css`", "@web/theme.css", "/home/dev/shop/web/theme.css:2", "web/", "web/**/*.css"],
)
def test_path_named_in_the_request_is_explained(project, mention):
    project.replace_text("web/theme.css", "black", "navy")
    project.edit_unrelated_file()
    result = project.infer_scope(f"Darker ink in {mention}, please.")
    assert "the request names" in result.explained["web/theme.css"]
    assert list(result.unplanned) == UNRELATED_PATHS


def test_symbol_named_in_the_request_explains_its_file(project):
    project.replace_text("worker/queue.go", "job.Run()", "go job.Run()")
    project.edit_unrelated_file()
    result = project.infer_scope("`Drain` blocks for too long")
    assert "Drain" in result.explained["worker/queue.go"]
    assert list(result.unplanned) == UNRELATED_PATHS


def test_inflected_words_match_parts_of_identifiers(project):
    project.append_text("web/banner.ts", "export const maxRetryDelay = 500\n")
    project.edit_unrelated_file()
    assert list(project.infer_scope("Cap the delays between retries").unplanned) == UNRELATED_PATHS


def test_file_named_in_the_accepted_proposal_is_explained(project):
    project.add_coupons()
    project.replace_text("web/theme.css", "black", "navy")
    project.edit_unrelated_file()
    result = project.infer_scope(COUPON_PROMPT, "yes", context=["I would also touch up **theme.css**. Shall I?"])
    assert "proposal" in result.explained["web/theme.css"]
    assert list(result.unplanned) == UNRELATED_PATHS


def test_file_named_in_a_referenced_document_is_explained(project):
    project.repo.write("docs/autumn.md", "1. Darken `web/theme.css`.\n")
    project.repo.commit("Write down what is next")
    project.replace_text("web/theme.css", "black", "navy")
    project.edit_unrelated_file()
    result = project.infer_scope("Implement docs/autumn.md")
    assert "docs/autumn.md" in result.explained["web/theme.css"]
    assert list(result.unplanned) == UNRELATED_PATHS


def test_tests_of_an_explained_file_are_explained(project):
    project.add_coupons()
    project.append_text("tests/test_cart.py", "\n\ndef test_never_negative():\n    assert lowest() >= 0\n")
    project.edit_unrelated_file()
    assert list(project.infer_scope("Customers want a coupon discount").unplanned) == UNRELATED_PATHS


def test_caller_of_a_changed_function_is_explained(project):
    project.replace_text("shop/cart.py", "cart_total(items)", "cart_total(items, region)")
    project.replace_text("shop/cart.py", "item.price", "item.price * vat_rate(region)")
    project.replace_text("shop/checkout.py", "cart_total(items)", "cart_total(items, card.region)")
    project.edit_unrelated_file()
    result = project.infer_scope("Prices should include VAT")
    assert "shop/cart.py" in result.explained["shop/checkout.py"]
    assert list(result.unplanned) == UNRELATED_PATHS


def test_new_module_imported_by_an_explained_file_is_explained(project):
    project.add_coupons()
    project.append_text("shop/cart.py", "from shop.luhn import has_check_digit\n")
    project.repo.write("shop/luhn.py", "def has_check_digit(number):\n    return sum(map(int, number)) % 10 == 0\n")
    project.edit_unrelated_file()
    assert list(project.infer_scope(COUPON_PROMPT).unplanned) == UNRELATED_PATHS


def test_lock_file_is_explained_by_its_manifest(project):
    project.replace_text("web/package.json", '"preact"', '"dayjs": "1.11.0",\n    "preact"')
    project.repo.write("web/package-lock.json", b"\0opaque")
    project.edit_unrelated_file()
    result = project.infer_scope("Bring in dayjs")
    assert "web/package.json" in result.explained["web/package-lock.json"]
    assert list(result.unplanned) == UNRELATED_PATHS


def test_generated_file_is_explained_by_its_source(project):
    project.repo.write("api/orders.proto", "message Refund {\n  string reason = 1;\n}\n")
    project.repo.write("worker/wire.go", "// Code generated from orders.proto. DO NOT EDIT.\nvar raw = []byte{0x0a}\n")
    project.edit_unrelated_file()
    assert list(project.infer_scope("A refund needs a reason").unplanned) == UNRELATED_PATHS


def test_cochange_history_explains_a_file(project):
    for number in range(8):
        project.append_text("shop/cart.py", f"# {number}\n")
        project.append_text("web/theme.css", f"/* {number} */\n")
        project.repo.commit(f"Round {number}")
        project.append_text("shop/mailer.py", f"# {number}\n")
        project.repo.commit(f"Pass {number}")
    project.add_coupons()
    project.replace_text("web/theme.css", "black", "navy")
    project.edit_unrelated_file()
    result = project.infer_scope(COUPON_PROMPT)
    assert "past commits" in result.explained["web/theme.css"]
    assert list(result.unplanned) == UNRELATED_PATHS


def test_renamed_file_is_reported_once(project):
    project.add_coupons()
    project.repo.run_git("mv", "shop/mailer.py", "shop/postman.py")
    assert list(project.infer_scope(COUPON_PROMPT).unplanned) == ["shop/postman.py"]


def test_authors_file_is_explained_by_any_explained_file(project):
    project.add_coupons()
    project.repo.write("AUTHORS", "Ines Okafor\n")
    project.edit_unrelated_file()
    assert list(project.infer_scope(COUPON_PROMPT).unplanned) == UNRELATED_PATHS
