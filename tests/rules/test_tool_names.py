import pytest

from antidrift.rules.tool_names import is_read_only_tool, is_writing_tool


@pytest.mark.parametrize(
    "name",
    [
        "write_file",
        "writeFile",
        "NotebookEdit",
        "DELETE_FILE",
        "createHTMLPage",
        "move-file",
        "fs.rename",
        "execute_sql",
        "str_replace_editor",
        "mcp__fs__overwrite_file",
        "mcp__fs__find_and_delete",
    ],
)
def test_a_writing_word_makes_a_writing_tool(name):
    assert is_writing_tool(name)
    assert not is_read_only_tool(name)


@pytest.mark.parametrize(
    "name",
    [
        "get_credits",
        "getCredits",
        "list-movies",
        "billing.get_credits",
        "docs/search",
        "web_search",
        "WebFetch",
        "mcp__reddit__read_post",
        "mcp__github__list_workflow_runs",
        "mcp__code-editor__read_file",
        "mcp__cloud_run__list_services",
    ],
)
def test_a_leading_reading_verb_makes_a_read_only_tool(name):
    assert is_read_only_tool(name)
    assert not is_writing_tool(name)


@pytest.mark.parametrize(
    "name",
    ["", "dispatch", "listen", "readme_sync", "mcp__search__index", "replace_symbol_body", "mcp__ide__findAndReplace"],
)
def test_other_names_are_neither_writing_nor_read_only(name):
    assert not is_writing_tool(name)
    assert not is_read_only_tool(name)
