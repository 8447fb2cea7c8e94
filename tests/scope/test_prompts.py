"""Scope inference on vague, project-wide, conversational and multi-turn prompts."""

import pytest

COUPON_PROMPT = "Let customers apply a coupon to the cart"
PASTED_LOG = "".join(f"--- PASS: TestCase{number} (0.00s)\n" for number in range(40))


@pytest.mark.parametrize(
    "prompts",
    [
        (),
        ("",),
        ("yes",),
        ("make it better",),
        ("Clean up the whole codebase",),
        ("add type hints to all files",),
        (COUPON_PROMPT, "now fix the tests"),
        (COUPON_PROMPT, "can you rebase onto main and fix the conflicts"),
        (COUPON_PROMPT, "address the review comments"),
    ],
)
def test_vague_or_project_wide_request_is_skipped_with_a_reason(project, prompts):
    project.add_coupons()
    project.edit_unrelated_file()
    result = project.infer_scope(*prompts)
    assert result.skip_reason
    assert result.unplanned == {}


@pytest.mark.parametrize("follow_up", ["yes", "ok, go ahead", "Continue"])
def test_confirmation_prompt_retains_the_earlier_request(project, follow_up):
    project.add_coupons()
    project.edit_unrelated_file()
    assert list(project.infer_scope(COUPON_PROMPT, follow_up).unplanned) == ["shop/mailer.py"]


def test_later_prompt_extends_the_request(project):
    project.add_coupons()
    project.edit_unrelated_file()
    result = project.infer_scope(COUPON_PROMPT, "also, mail should go over SSL with a timeout")
    assert result.explained.keys() == {"shop/cart.py", "shop/mailer.py"}


def test_conversational_prompt_is_evaluated(project):
    project.add_coupons()
    project.edit_unrelated_file()
    prompt = (
        "hey, so I talked to marketing this morning and they're pretty keen on running a promotion next week.\n"
        "could you let people apply a coupon in the cart? nothing fancy, a flat discount is fine. thanks!"
    )
    assert list(project.infer_scope(prompt).unplanned) == ["shop/mailer.py"]


def test_project_wide_rename_is_evaluated(project):
    for path in ("shop/cart.py", "shop/checkout.py", "tests/test_cart.py"):
        project.replace_text(path, "cart_total", "basket_sum")
    project.edit_unrelated_file()
    assert list(project.infer_scope("Rename cart_total to basket_sum everywhere").unplanned) == ["shop/mailer.py"]


def test_slash_command_without_arguments_is_skipped(project):
    project.edit_unrelated_file()
    assert "command" in project.infer_scope(COUPON_PROMPT, "/simplify").skip_reason


def test_short_bug_report_is_evaluated(project):
    project.replace_text("shop/session.py", "> LIFETIME", ">= LIFETIME")
    project.edit_unrelated_file()
    assert list(project.infer_scope("fix the session bug").unplanned) == ["shop/mailer.py"]


def test_accepted_proposal_without_paths_is_matched_by_words(project):
    project.add_coupons()
    project.edit_unrelated_file()
    proposal = "I could let customers apply a coupon, and take its discount off the total. Shall I?"
    assert list(project.infer_scope("how could we run a promotion?", "yes", context=[proposal]).unplanned) == [
        "shop/mailer.py"
    ]


def test_directory_in_a_pasted_log_does_not_explain_its_files(project):
    project.add_coupons()
    project.repo.write("lib/orbit/satellite.py", "ping_satellite(altitude)\n")
    result = project.infer_scope(f"{COUPON_PROMPT}. The last run:\n{PASTED_LOG}ok  lib/orbit  0.2s")
    assert list(result.unplanned) == ["lib/orbit/satellite.py"]


@pytest.mark.parametrize("mention", ["lib/orbit/", "`lib/orbit/`.", "lib/orbit/.", "lib/**/*.py"])
def test_glob_or_trailing_slash_in_a_long_prompt_explains_its_files(project, mention):
    project.repo.write("lib/orbit/satellite.py", "ping_satellite(altitude)\n")
    result = project.infer_scope(f"{COUPON_PROMPT}. The last run:\n{PASTED_LOG}You may also edit {mention}")
    assert "the request names" in result.explained["lib/orbit/satellite.py"]


def test_changelog_fragment_named_after_the_issue_is_explained(project):
    project.add_coupons()
    project.repo.write("changelog.d/4821.md", "Promotions are here.\n")
    project.edit_unrelated_file()
    result = project.infer_scope(f"{COUPON_PROMPT} (#4821)")
    assert "4821" in result.explained["changelog.d/4821.md"]
    assert list(result.unplanned) == ["shop/mailer.py"]


def test_file_name_in_a_link_does_not_explain_the_file(project):
    project.add_coupons()
    project.edit_unrelated_file()
    result = project.infer_scope(f"{COUPON_PROMPT}, as in https://example.com/other/shop/mailer.py")
    assert list(result.unplanned) == ["shop/mailer.py"]


def test_file_changed_for_an_earlier_prompt_is_explained(project):
    project.add_coupons()
    project.edit_unrelated_file()
    prompts = ("The receipts do not arrive", COUPON_PROMPT)
    assert list(project.infer_scope(*prompts, earlier_paths=("web/banner.ts",)).unplanned) == ["shop/mailer.py"]
    assert project.infer_scope(*prompts, earlier_paths=("shop/mailer.py",)).unplanned == {}
