"""Converts shell code to words, operators and nested blocks with tree-sitter-bash.

The grammar's list and pipeline nodes are flattened, because it binds `a && b 2>&1 | c` as `(a && b) | c`, attaches the
words after a redirect to the redirect, and can extend a long pipeline into the next line.
"""

import re
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING

from antidrift.shell import fast_tokenizer
from antidrift.shell.model import Token, TooComplexError
from antidrift.shell.options import parse_name_set
from antidrift.shell.preprocessor import PreprocessedSource
from antidrift.shell.words import decode_ansi_c_quoted, decode_double_quoted, decode_unquoted, mark_expansion

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

MAX_CODE_LENGTH = 128 * 1024  # characters outside heredocs
MAX_NESTING_DEPTH = 24
MAX_TOKEN_COUNT = 4_000  # the grammar's error recovery takes quadratic time
REDIRECT_OPERATORS = parse_name_set("> >> >| &> &>> >& < <& <<< >&- <&-")

_PARSE_OVERHEAD_TOKEN_COUNT = 20  # the fixed cost of parsing one piece of nested code
_MIN_COUNTED_CODE_LENGTH = 1000  # the token count of shorter code is estimated from its length
_FLATTENED_NODE_TYPES = parse_name_set("""
    list pipeline redirected_statement command command_name negated_command file_redirect ERROR herestring_redirect
    variable_assignments declaration_command unset_command elif_clause else_clause do_group case_item unary_expression
    binary_expression parenthesized_expression heredoc_redirect""")
_BLOCK_NODE_TYPES = parse_name_set("""
    subshell compound_statement if_statement while_statement for_statement c_style_for_statement case_statement
    function_definition test_command""")
_OPERATORS = REDIRECT_OPERATORS | parse_name_set(
    "&& || | |& ; ;; ;& ;;& & ! ( ) { } if then elif else fi while until for select do done case esac"
)
_IGNORED_NODE_TYPES = parse_name_set("file_descriptor $( <( >(")
_SUBSTITUTION_NODE_TYPES = parse_name_set("command_substitution process_substitution")
_EXPANSION_NODE_TYPES = _SUBSTITUTION_NODE_TYPES | parse_name_set(
    "simple_expansion expansion arithmetic_expansion brace_expression array"
)
_APPROXIMATE_TOKEN = re.compile(r"""\s*+(?:'[^']*+'|"[^"\\$]*+(?:\\.[^"\\$]*+)*+"|[\w./-]++|\\?\S)|\s++\Z""")
_ESCAPE_OR_SUBSTITUTION_START = re.compile(r"\\.|\$\(|`", re.DOTALL)
_QUOTED_TEXT_OR_PARENTHESIS = re.compile(r"""\\.|'[^'\n]*+'|"[^"\n]*+"|[()]""")


@cache
def _load_parser_factory() -> Callable[[], Parser]:
    """Return a factory, since threads cannot share a parser. Many processes never need the grammar's import."""
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return partial(Parser, Language(tree_sitter_bash.language()))


class Tokenizer:
    """Tokenizes one line and the code nested in it, within shared limits."""

    def __init__(self) -> None:
        self.has_syntax_error = False
        self._remaining_token_count = MAX_TOKEN_COUNT
        self._remaining_code_length = MAX_CODE_LENGTH

    def tokenize_code(self, source: str, depth: int) -> list[Token]:
        """Return the tokens of source, which is nested depth levels deep. Raises TooComplexError."""
        preprocessed = PreprocessedSource(source)
        self._enforce_limits(preprocessed.code, depth)
        if not preprocessed.fragments:
            tokens = fast_tokenizer.tokenize_simple_line(source)
            if tokens is not None:
                return tokens
        code = preprocessed.code.encode(errors="replace")
        create_parser = _load_parser_factory()
        root = create_parser().parse(code).root_node
        if root.has_error:
            self.has_syntax_error = True
        return _TreeConverter(self, preprocessed, code).convert_block(root, depth)

    def _enforce_limits(self, code: str, depth: int) -> None:
        self._remaining_code_length -= len(code)
        if self._remaining_code_length < 0 or depth > MAX_NESTING_DEPTH:
            raise TooComplexError
        self._remaining_token_count -= _estimate_token_count(code) + _PARSE_OVERHEAD_TOKEN_COUNT
        if self._remaining_token_count < 0:
            raise TooComplexError


def _estimate_token_count(code: str) -> int:
    if len(code) < _MIN_COUNTED_CODE_LENGTH:
        return len(code) // 4
    _, token_count = _APPROXIMATE_TOKEN.subn("", code, MAX_TOKEN_COUNT + 1)
    return token_count


class _TreeConverter:
    """Converts one syntax tree to tokens.

    The methods that decode a word append the blocks of its command substitutions to their `substitutions` parameter.
    """

    def __init__(self, tokenizer: Tokenizer, preprocessed: PreprocessedSource, code: bytes) -> None:
        self._tokenizer = tokenizer
        self._preprocessed = preprocessed
        self._code = code

    def convert_block(self, parent: Node, depth: int) -> list[Token]:
        if depth > MAX_NESTING_DEPTH:
            raise TooComplexError
        tokens: list[Token] = []
        previous_end = parent.start_byte
        stack = parent.children[::-1]
        while stack:
            node = stack.pop()
            node_type = node.type
            if node_type in _FLATTENED_NODE_TYPES:
                if node_type == "heredoc_redirect":  # the preprocessor missed it, so its body is not analysed
                    self._tokenizer.has_syntax_error = True
                stack += node.children[::-1]
                continue
            start, end = node.byte_range
            if node_type == "comment" or start == end:
                continue
            if start > previous_end and b"\n" in self._code[previous_end:start]:
                tokens.append(Token("\n"))
            if node_type in _BLOCK_NODE_TYPES:
                tokens.append(Token(node_type, children=self.convert_block(node, depth + 1)))
            elif node_type in _OPERATORS:
                tokens.append(Token(node_type))
            elif node_type not in _IGNORED_NODE_TYPES:
                self._append_word(tokens, node, depth, is_adjacent=start == previous_end)
            previous_end = end
        return tokens

    def _append_word(self, tokens: list[Token], node: Node, depth: int, *, is_adjacent: bool) -> None:
        substitutions: list[Token] = []
        text = self._decode_word(node, substitutions, depth)
        if self._preprocessed.fragments and (heredoc := self._preprocessed.find_fragment(text)):
            substitutions = []
            if heredoc.allows_expansion:
                substitutions = self._tokenize_heredoc_substitutions(heredoc.content, depth)
            tokens.append(Token("heredoc", heredoc.content, substitutions))
        elif is_adjacent and tokens and tokens[-1].kind == "word":
            previous = tokens.pop()
            tokens.append(Token("word", previous.text + text, (previous.children or []) + substitutions))
        else:
            tokens.append(Token("word", text, substitutions))

    def _get_text(self, start: int, end: int) -> str:
        return self._code[start:end].decode(errors="replace")

    def _decode_word(self, node: Node, substitutions: list[Token], depth: int) -> str:
        node_type = node.type
        text = self._get_text(*node.byte_range)
        if node_type == "word":
            return decode_unquoted(text)
        if node_type == "raw_string":
            fragment = self._preprocessed.find_fragment(text[1:-1])
            return fragment.content if fragment else text[1:-1]
        if node_type == "ansi_c_string":
            return decode_ansi_c_quoted(text[2:-1])
        if node_type == "string":
            if "$" in text:
                return self._decode_interpolated_string(node, substitutions, depth)
            return decode_double_quoted(text[1:-1])
        if node_type in ("concatenation", "variable_assignment"):
            return self._decode_concatenation(node, substitutions, depth)
        if node_type in _EXPANSION_NODE_TYPES or node.child_count:
            self._collect_substitutions(node, substitutions, depth)
            return mark_expansion(self._preprocessed.restore_source(text))
        return text

    def _decode_concatenation(self, node: Node, substitutions: list[Token], depth: int) -> str:
        decoded = ""
        unquoted = ""  # adjacent unquoted nodes are decoded together, because the grammar splits `{a,b}` into three
        for child in node.children:
            if child.type in ("word", "number"):
                unquoted += self._get_text(*child.byte_range)
            else:
                decoded += decode_unquoted(unquoted) + self._decode_word(child, substitutions, depth)
                unquoted = ""
        return decoded + decode_unquoted(unquoted)

    def _decode_interpolated_string(self, node: Node, substitutions: list[Token], depth: int) -> str:
        segments = []
        offset = node.start_byte + 1
        for child in node.named_children:
            if child.type == "string_content":
                continue
            # An expansion's node can include the whitespace before it.
            start = max(self._code.find(b"$", child.start_byte, child.end_byte), child.start_byte)
            self._collect_substitutions(child, substitutions, depth)
            source = self._preprocessed.restore_source(self._get_text(start, child.end_byte))
            segments.append(decode_double_quoted(self._get_text(offset, start)))
            segments.append(mark_expansion(source))
            offset = child.end_byte
        segments.append(decode_double_quoted(self._get_text(offset, node.end_byte - 1)))
        return "".join(segments)

    def _collect_substitutions(self, parent: Node, substitutions: list[Token], depth: int) -> None:
        """Append the outermost substitutions at or below parent."""
        stack = [parent]
        while stack:
            node = stack.pop()
            if node.type not in _SUBSTITUTION_NODE_TYPES:
                stack += node.named_children[::-1]
                continue
            content = self._get_text(*node.byte_range).strip()[2:-1]
            if backticks := self._preprocessed.find_fragment(content):
                tokens = self._tokenizer.tokenize_code(backticks.content, depth + 1)
            else:
                tokens = self.convert_block(node, depth + 1)
            substitutions.append(Token("subshell", children=tokens))

    def _tokenize_heredoc_substitutions(self, body: str, depth: int) -> list[Token]:
        """Return a block for every command substitution in the body of an unquoted heredoc."""
        substitutions: list[Token] = []
        if "$(" not in body and "`" not in body:
            return substitutions
        offset = 0
        while match := _ESCAPE_OR_SUBSTITUTION_START.search(body, offset):
            if match[0][0] == "\\":
                offset = match.end()
                continue
            offset = _find_substitution_end(body, match)
            code = body[match.end() : offset - 1]
            is_arithmetic = code.startswith("(")
            if not is_arithmetic:
                substitutions.append(Token("subshell", children=self._tokenizer.tokenize_code(code, depth + 1)))
        return substitutions


def _find_substitution_end(body: str, opening: re.Match[str]) -> int:
    """Return the offset after the delimiter that closes opening, assuming one after the end of body if it has none."""
    if opening[0] == "`":
        closing_index = body.find("`", opening.end())
        if closing_index >= 0:
            return closing_index + 1
        return len(body) + 1
    depth = 1
    for match in _QUOTED_TEXT_OR_PARENTHESIS.finditer(body, opening.end()):
        if match[0] == "(":
            depth += 1
        elif match[0] == ")":
            depth -= 1
        if depth == 0:
            return match.end()
    return len(body) + 1
