"""Splits token lists into statements, pipelines and simple commands."""

from antidrift.shell.model import Step, Token, Words
from antidrift.shell.options import parse_name_set
from antidrift.shell.tokenizer import REDIRECT_OPERATORS
from antidrift.shell.words import mark_expansion

# A run of tokens and the operator or keyword after it, which is "" for the last run.
type Segment = tuple[list[Token], str]

_STATEMENT_TERMINATORS = {"\n"} | parse_name_set(
    "; ;; ;& ;;& & ( ) { } if then elif else fi while until for select do done case esac"
)
_CONTINUATION_OPERATORS = parse_name_set("&& || | |&")
_OUTPUT_REDIRECTS = parse_name_set("> >> >| &> &>> >&")
_REDIRECTS_WITH_TARGET = REDIRECT_OPERATORS - {">&-", "<&-"}


def split_statements(tokens: list[Token]) -> list[Segment]:
    statements: list[Segment] = []
    statement: list[Token] = []
    for token in tokens:
        if token.kind not in _STATEMENT_TERMINATORS:
            statement.append(token)
        elif token.kind != "\n" or (statement and statement[-1].kind not in _CONTINUATION_OPERATORS):
            statements.append((statement, token.kind))
            statement = []
    statements.append((statement, ""))
    return statements


def split_at_operators(tokens: list[Token], operators: Words) -> list[Segment]:
    segments: list[Segment] = []
    start = 0
    for index, token in enumerate(tokens):
        if token.kind in operators:
            segments.append((tokens[start:index], token.kind))
            start = index + 1
    segments.append((tokens[start:], ""))
    return segments


def extract_redirects(tokens: list[Token], step: Step) -> tuple[Words, list[Token]]:
    """Record the redirects in tokens on step, and return the remaining words and blocks."""
    words = []
    blocks = []
    redirect = ""
    for token in tokens:
        if token.kind == "word" and not redirect:
            words.append(token.text)
            continue
        if token.kind == "heredoc" or redirect == "<<<":
            step.stdin = token.text
        elif redirect in _OUTPUT_REDIRECTS and not _is_descriptor_duplication(redirect, token.text):
            step.output_paths += (token.text,)
            if not redirect.endswith(">>"):
                step.truncated_paths += (token.text,)
        elif token.children is not None and token.kind != "word":
            blocks.append(token)
        redirect = token.kind if token.kind in _REDIRECTS_WITH_TARGET else ""
    return tuple(words), blocks


def _is_descriptor_duplication(redirect: str, target: str) -> bool:
    return redirect == ">&" and target.rstrip("-").isdigit()


def build_loop_assignments(header: list[Token]) -> Words:
    """Return one assignment per iteration for the loop header `NAME in a b`."""
    name = header[0].text
    if len(header) <= 2:  # the loop iterates over the positional parameters
        return (f"{name}={mark_expansion('')}",)
    return tuple(f"{name}={token.text}" for token in header[2:])


def strip_arithmetic_header(tokens: list[Token]) -> list[Token]:
    """Return the tokens of a C-style `for` loop that follow its `(( ))` header."""
    for index, token in enumerate(tokens):
        if token.text == "))":
            return tokens[index + 1 :]
    return tokens


def strip_case_patterns(tokens: list[Token]) -> list[Token]:
    """Return the tokens of a `case` block without its patterns, which are words but not commands."""
    retained = [*tokens[:2], Token(";")]
    is_in_pattern = True
    for token in tokens[2:]:
        if not is_in_pattern or token.kind == "esac":
            retained.append(token)
        if is_in_pattern and token.kind == ")":
            is_in_pattern = False
        elif token.kind in (";;", ";&", ";;&"):
            is_in_pattern = True
    return retained
