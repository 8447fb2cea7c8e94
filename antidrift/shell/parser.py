"""Finds every command in a line, and what each exit code implies about those commands."""

import re
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from antidrift.shell import nested_code, statements, wrappers
from antidrift.shell.model import (
    UNKNOWN_STATUS,
    Command,
    ExitStatus,
    Indexes,
    ParsedLine,
    Script,
    Step,
    Token,
    TooComplexError,
    Words,
)
from antidrift.shell.options import has_short_option, skip_leading_options
from antidrift.shell.preprocessor import PLACEHOLDER_END, PLACEHOLDER_START
from antidrift.shell.tokenizer import Tokenizer
from antidrift.shell.words import MARKER, decode_ansi_c_quoted, get_basename, strip_markers

MAX_LINE_LENGTH = 1024 * 1024
MAX_COMMAND_COUNT = 500

_PLACEHOLDER_DELIMITER = re.compile(f"[{PLACEHOLDER_START}{PLACEHOLDER_END}]")
_IMPLICIT_ARGUMENT = MARKER + MARKER  # represents the arguments that xargs appends


def parse_script(line: str) -> Script:
    """Return every command that line may run. Never raises."""
    return analyse_line(line).script


@lru_cache(maxsize=64)
def analyse_line(line: str) -> ParsedLine:
    visitor = _Visitor()
    try:
        tokens = visitor.tokenizer.tokenize_code(_normalise_line(line), depth=0)
        status = visitor.visit_sequence(tokens, _Context(_ShellOptions()))
        is_complete = not visitor.tokenizer.has_syntax_error
    except TooComplexError:
        is_complete = False
    if not is_complete:
        status = UNKNOWN_STATUS
    command_steps = tuple([step for step in visitor.steps if step.index >= 0])
    return ParsedLine(Script(tuple(visitor.commands), is_complete), tuple(visitor.steps), command_steps, status)


def _normalise_line(line: str) -> str:
    """Return line with Unix line endings and without the characters that this package reserves."""
    if len(line) > MAX_LINE_LENGTH:
        raise TooComplexError
    if not line.isascii():
        line = _PLACEHOLDER_DELIMITER.sub("\ufffd", line)
    return strip_markers(line).replace("\r\n", "\n")


def get_printed_text(step: Step) -> str | None:
    """Return the standard output of step if its words determine it, else None."""
    if step.words == ("cat",):
        return step.stdin
    if step.words[:1] == ("echo",):
        return " ".join(skip_leading_options(step.words[1:]))
    if step.words[:1] == ("printf",) and len(step.words) > 1:
        return "\n".join(step.words[2:]) or decode_ansi_c_quoted(step.words[1])
    return None


class _ShellOptions(Struct):
    """The options of one shell process."""

    errexit: bool = False
    pipefail: bool = False

    def apply_arguments(self, args: Words) -> None:
        if has_short_option(args, "e") or "errexit" in args or "+e" in args:
            self.errexit = "+e" not in args and "+o" not in args
        if "pipefail" in args:
            self.pipefail = "+o" not in args


class _Context(Struct, frozen=True):
    options: _ShellOptions
    scope: Indexes = ()
    prerequisite_indexes: Indexes = ()
    depth: int = 0
    is_captured: bool = False
    uses_sudo: bool = False

    def with_prerequisites(self, indexes: Indexes) -> _Context:
        if not indexes:
            return self
        return replace(self, prerequisite_indexes=self.prerequisite_indexes + indexes)


class _Visitor:
    """Collects steps and commands from tokens. Every `visit` method returns the exit status of its construct."""

    def __init__(self) -> None:
        self.tokenizer = Tokenizer()
        self.steps: list[Step] = []
        self.commands: list[Command] = []
        self._subshell_count = 0
        self._previous_status = UNKNOWN_STATUS
        self._previous_first_stage_status = UNKNOWN_STATUS

    def visit_sequence(self, tokens: list[Token], context: _Context) -> ExitStatus:
        """Visit consecutive statements, which the keywords of a block may separate."""
        status = UNKNOWN_STATUS
        required_status = UNKNOWN_STATUS  # of the statements whose failure ends the shell
        branch_failure_indexes: Indexes = ()
        condition_indexes: Indexes = ()
        keyword = ""
        loop_header_index = None
        for statement, terminator in statements.split_statements(tokens):
            if statement and keyword in ("for", "select", "case"):
                self._visit_substitutions(statement, context)
                if keyword != "case":
                    loop_header_index = len(self.steps)
                    self.steps.append(Step(context.scope, assignments=statements.build_loop_assignments(statement)))
                keyword = ""
            elif statement:
                statement_context = context.with_prerequisites(required_status.success_indexes + condition_indexes)
                if terminator == "&":
                    self._visit_and_or_list(statement, self._enter_subshell(statement_context))
                    status = UNKNOWN_STATUS
                else:
                    status, exits_on_failure = self._visit_and_or_list(statement, statement_context)
                    if exits_on_failure and not keyword:
                        required_status = _combine_statuses(required_status, status)
                self._previous_status = status

            if terminator in ("elif", "else", "fi", "done", ";;", "esac"):
                branch_failure_indexes += status.failure_indexes
                condition_indexes = ()
                status = UNKNOWN_STATUS
            elif terminator in ("then", "do"):
                condition_indexes = () if keyword == "until" else status.success_indexes
                status = UNKNOWN_STATUS
            if terminator.isalpha():
                keyword = terminator

        if loop_header_index is not None:
            self.steps[loop_header_index].loop_body_length = len(self.steps) - loop_header_index - 1
        if branch_failure_indexes:
            status = ExitStatus(status.success_indexes, branch_failure_indexes + status.failure_indexes)
        return _combine_statuses(required_status, status)

    def _visit_and_or_list(self, tokens: list[Token], context: _Context) -> tuple[ExitStatus, bool]:
        """Return the status of pipelines joined by && and ||, and whether the shell exits if the list fails."""
        status = UNKNOWN_STATUS
        operator = "&&"
        pipelines = statements.split_at_operators(tokens, ("&&", "||"))
        for pipeline, next_operator in pipelines:
            if operator == "&&":
                pipeline_status = self._visit_pipeline(pipeline, context.with_prerequisites(status.success_indexes))
                status = _combine_statuses(status, pipeline_status)
            else:
                fallback_status = self._visit_pipeline(pipeline, context, is_fallback=True)
                if self._is_error_exit(fallback_status):
                    return status, True
                status = ExitStatus(failure_indexes=fallback_status.failure_indexes)
            if next_operator:
                self._previous_status = status
            operator = next_operator
        return status, context.options.errexit and len(pipelines) == 1

    def _is_error_exit(self, status: ExitStatus) -> bool:
        if not status.failure_indexes:
            return False
        argv = self.commands[status.failure_indexes[-1]].argv
        return argv[0] == "exit" and argv[1:] != ("0",)

    def _visit_pipeline(self, tokens: list[Token], context: _Context, *, is_fallback: bool = False) -> ExitStatus:
        stages = statements.split_at_operators(tokens, ("|", "|&"))
        status = UNKNOWN_STATUS
        first_stage_status = UNKNOWN_STATUS
        stdin = None
        for index, (stage, next_operator) in enumerate(stages):
            step = Step(
                context.scope,
                stdin=stdin,
                is_piped=index > 0,
                is_captured=context.is_captured,
                previous_status=self._previous_status,
                previous_first_stage_status=self._previous_first_stage_status,
                is_fallback=is_fallback,
            )
            stage_context = self._enter_subshell(context) if len(stages) > 1 else context
            stage_status = self._visit_stage(stage, step, stage_context)
            status = _combine_statuses(status, stage_status) if context.options.pipefail else stage_status
            if index == 0:
                first_stage_status = stage_status
            if next_operator:
                stdin = get_printed_text(step)
        self._previous_first_stage_status = first_stage_status
        if tokens and tokens[0].kind == "!":
            return UNKNOWN_STATUS
        return status

    def _visit_stage(self, tokens: list[Token], step: Step, context: _Context) -> ExitStatus:
        status = self._visit_substitutions(tokens, context)
        words, blocks = statements.extract_redirects(tokens, step)
        step.scope = context.scope
        self.steps.append(step)
        if blocks:
            for block in blocks:
                status = self._visit_block(block, context)
            return status
        if command_words := wrappers.strip_assignments(words):
            step.environment = words[: -len(command_words)]
            return self._visit_command(command_words, step, context)
        step.assignments = words
        return status

    def _visit_substitutions(self, tokens: list[Token], context: _Context) -> ExitStatus:
        status = UNKNOWN_STATUS
        for token in tokens:
            if token.children and token.kind in ("word", "heredoc"):
                for block in token.children:
                    status = self._visit_block(block, replace(context, is_captured=True))
        return status

    def _visit_block(self, block: Token, context: _Context) -> ExitStatus:
        tokens = block.children or []
        context = replace(context, depth=context.depth + 1)
        if block.kind == "test_command" or (tokens and tokens[0].text == "(("):
            return self._visit_stage(list(map(_convert_to_word, tokens)), Step(context.scope), context)
        match block.kind:
            case "function_definition":
                body = [token for token in tokens if token.kind != "word"]
                self.visit_sequence(body, self._enter_subshell(context))
                return UNKNOWN_STATUS
            case "case_statement":
                tokens = statements.strip_case_patterns(tokens)
            case "c_style_for_statement":
                tokens = statements.strip_arithmetic_header(tokens)
            case "subshell":
                context = self._enter_subshell(context)
        return self.visit_sequence(tokens, context)

    def _enter_subshell(self, context: _Context) -> _Context:
        self._subshell_count += 1
        return replace(context, options=replace(context.options), scope=(*context.scope, self._subshell_count))

    def _visit_command(self, original_words: Words, step: Step, context: _Context) -> ExitStatus:
        words, wrapper_directories = wrappers.strip_wrappers(original_words)
        tool_words, launcher_directories = wrappers.strip_launchers(words)
        if words is not original_words and wrappers.has_sudo_wrapper(original_words, words[0]):
            context = replace(context, uses_sudo=True)
        step.original_words = original_words
        step.directories = wrapper_directories + launcher_directories
        code = nested_code.find_shell_code(tool_words, step.stdin)
        if code is not None:
            return self._visit_nested_code(code, tool_words, step, context)
        if len(self.commands) >= MAX_COMMAND_COUNT:
            raise TooComplexError

        step.index = len(self.commands)
        step.program_path = tool_words[0]
        step.words = (get_basename(tool_words[0]), *tool_words[1:])
        argv = _build_argv(words)
        unwrapped_argv = argv if tool_words is words else _build_argv(tool_words)
        is_dynamic = _is_dynamic_program(step.words[0]) or nested_code.is_shell_reading_stdin(tool_words)
        self.commands.append(Command(argv, unwrapped_argv, is_dynamic, context.prerequisite_indexes, context.uses_sudo))
        if argv[0] == "set":
            context.options.apply_arguments(argv[1:])
        for child_words in nested_code.list_child_commands(step.words):
            child_context = replace(self._enter_subshell(context), depth=context.depth + 1)
            self._visit_stage([Token("word", word) for word in child_words], Step(child_context.scope), child_context)
        return ExitStatus((step.index,), (step.index,))

    def _visit_nested_code(self, code: str, words: Words, step: Step, context: _Context) -> ExitStatus:
        if words[0] != "eval":
            context = replace(self._enter_subshell(context), options=_ShellOptions())
            context.options.apply_arguments(tuple(word for word in words[1:] if word is not code))
        for directory in step.directories:
            self.steps.append(Step(context.scope, words=("cd", directory)))
        context = replace(context, depth=context.depth + 1)
        return self.visit_sequence(self.tokenizer.tokenize_code(strip_markers(code), context.depth), context)


def _convert_to_word(token: Token) -> Token:
    if token.kind == "word":
        return token
    return Token("word", token.kind)


def _is_dynamic_program(program: str) -> bool:
    return MARKER in program or "*" in program or "?" in program


def _build_argv(words: Words) -> Words:
    args = [strip_markers(word) for word in words[1:] if word != _IMPLICIT_ARGUMENT]
    return (strip_markers(get_basename(words[0])), *args)


def _combine_statuses(first: ExitStatus, second: ExitStatus) -> ExitStatus:
    """Return the status of a construct that succeeds only if both of its parts succeed."""
    if first is UNKNOWN_STATUS:
        return second
    success_indexes = tuple(dict.fromkeys(first.success_indexes + second.success_indexes))
    return ExitStatus(success_indexes, first.failure_indexes + second.failure_indexes)
