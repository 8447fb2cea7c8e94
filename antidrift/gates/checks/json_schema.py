"""The `schema` check on an agent's output."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from antidrift.errors import AntidriftError
from antidrift.gates.check import Check, FunctionCheck, define_check, validate_texts
from antidrift.gates.checks.text_format import find_json_problem
from antidrift.gates.context import Context
from antidrift.gates.model import Finding, SkipCheck
from antidrift.gates.text import decode_text
from antidrift.util.masking import format_excerpt

_MAX_LISTED_VIOLATIONS = 5


def schema(source: Mapping[str, Any] | str | Path) -> Check:
    """Return a check that a text matches `source`, a JSON Schema or its path. A remote `$ref` is never fetched."""

    def run_check(context: Context) -> Finding:
        def find_problem(text: str) -> str:
            return _find_schema_problem(_load_schema(context, source), text)

        return validate_texts(context, find_problem, "it fits the schema")

    return FunctionCheck("schema", run_check)


@define_check("schema", hard=True)
def check_schema(context: Context) -> Finding:
    schema_path = context.settings.output.schema
    if not schema_path:
        raise SkipCheck("no schema is configured")
    return schema(schema_path)(context)


def _load_schema(context: Context, source: Mapping[str, Any] | str | Path) -> Any:
    if isinstance(source, Mapping):
        return dict(source)
    path = context.working_directory / source
    try:
        return json.loads(decode_text(path.read_bytes()))
    except OSError as error:
        raise AntidriftError(f"cannot read the schema {path}: {error.strerror}") from None
    except ValueError as error:
        raise AntidriftError(f"cannot read the schema {path}: {error}") from None


def _find_schema_problem(schema_document: Any, text: str) -> str:
    import jsonschema
    from referencing import Registry

    validator_class = jsonschema.validators.validator_for(schema_document)
    try:
        validator_class.check_schema(schema_document)
    except jsonschema.SchemaError as error:
        raise AntidriftError(f"the schema is not valid: {format_excerpt(error.message)}") from None
    json_problem = find_json_problem(text)
    if json_problem:
        return json_problem

    validator = validator_class(schema_document, registry=Registry())  # an empty registry retrieves no remote `$ref`
    violations = []
    for violation in validator.iter_errors(json.loads(text)):
        violations.append(f"{violation.json_path}: {format_excerpt(violation.message)}")
    if violations:
        return f"does not fit the schema: {'; '.join(violations[:_MAX_LISTED_VIOLATIONS])}"
    return ""
