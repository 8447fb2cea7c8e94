"""Formats the reason for a file's result from its strongest feature."""

from collections.abc import Callable, Iterable, Mapping

from antidrift.analysis.file_kinds import FileKind
from antidrift.scope.feature_table import FeatureTable, FileFeatures
from antidrift.scope.features import find_strongest_feature
from antidrift.scope.propagation import Links
from antidrift.scope.tokenizer import extract_surface_forms
from antidrift.scope.weights import MODEL

_MAX_QUOTED_TERMS = 3
_MAX_LISTED_PATHS = 2
_STRONG_RELEVANCE = 1  # from this score up, a reason cites the request even if a link scores higher
_DEFAULT_IN_SCOPE_REASON = "too little speaks against it"

_RELEVANCE_TEMPLATES = {
    "file_name_match": "its name matches {terms} in the request",
    "path_named": "an earlier prompt names it",
    "changed_earlier": "the session changed it for an earlier prompt",
    "path_substring_match": "its path matches {terms} in the request",
    "directory_name_match": "its directory matches {terms} in the request",
    "symbol_in_diff": "the changed lines hold {terms}, which the request names",
    "symbol_defined": "the change is in {terms}, which the request names",
    "symbol_in_file": "it holds {terms}, which the request names",
    "max_word_weight": "the changed lines share {terms} with the request",
    "edit_coverage": "the changed lines share {terms} with the request",
    "weighted_edit_coverage": "the changed lines share {terms} with the request",
    "issue_number": "it cites {terms}, as the request does",
    "request_coverage": "the changed lines share {terms} with the request",
    "context_coverage": "the code around the change shares {terms} with the request",
    "imported_by_target": "it is imported by {paths}, which the request points at",
    "file_title_lift": "past commits about {terms} changed it",
    "kind_requested": "it is the kind of file that {terms} in the request calls for",
    "formatting_requested": "only its layout changed, and the request is about layout",
    "spelling_requested": "only its spelling changed, and the request is about spelling",
}
_PAIR_TEMPLATES = {
    "test_and_subject": "it and {other} are a file and its tests",
    "shared_file_name_words": "its name shares {terms} with {other}",
    "same_directory": "it is next to {other}",
    "imports": "an import ties it to {other}",
    "mentions_file": "it or {other} mentions the other",
    "reference_added_or_removed": "an import or a mention ties it to {other}",
    "shared_dependency": "it and {other} declare and import {terms}",
    "definition_and_use": "it and {other} define and use {terms}",
    "identifier_similarity": "its change shares {terms} with that of {other}",
    "word_similarity": "its change shares {terms} with that of {other}",
    "context_similarity": "the code around its change shares {terms} with that of {other}",
    "cochange": "past commits changed it together with {other}",
}


def format_in_scope_reason(table: FeatureTable, index: int, links: Links, in_scope: set[int]) -> str:
    """Return the reason that the file at `index` is in scope. `in_scope` has the indexes of all such files."""
    file = table.files[index]
    if file.mention_reason:
        return file.mention_reason
    for primary_index, reason in table.dependents.get(index, {}).items():
        primary = table.files[primary_index]
        if primary_index in in_scope and (primary.relevance > file.relevance or file.diff.kind == FileKind.LOCK):
            return f"{reason} {primary.diff.path}"

    # Only a more relevant file can be cited, or two files could each be the reason for the other.
    citable_indexes = [other for other in links if other in in_scope and table.files[other].relevance > file.relevance]
    relevance_reason = _format_relevance_reason(file)
    if not citable_indexes:
        return relevance_reason or _DEFAULT_IN_SCOPE_REASON

    neighbor = max(citable_indexes, key=links.__getitem__)
    pair_reason = _format_pair_reason(table, index, neighbor)
    if file.relevance < min(links[neighbor], _STRONG_RELEVANCE):
        return pair_reason or relevance_reason or _DEFAULT_IN_SCOPE_REASON
    return relevance_reason or pair_reason or _DEFAULT_IN_SCOPE_REASON


def format_out_of_scope_reason(table: FeatureTable, index: int, links: Links, in_scope: set[int]) -> str:
    """Return the reason that the file at `index` is not among the indexes `in_scope`."""
    diff = table.files[index].diff
    segment = table.files[index].best_segment
    shared_words = _sort_terms(segment.words & (diff.words | diff.subject_words), segment.get_weight)
    if shared_words:
        reason = f"it shares little with the request ({_quote_terms(shared_words, segment.surface_forms)})"
    else:
        reason = "its name and changed lines share no telling word with the request"

    neighbor = max(links, key=links.__getitem__, default=None)
    if neighbor is not None and neighbor not in in_scope and links[neighbor] > 0:
        return f"{reason}; it goes with {table.files[neighbor].diff.path}, which is not explained either"
    if in_scope:
        return f"{reason}, and little ties it to the explained files"
    return reason


def _format_relevance_reason(file: FileFeatures) -> str:
    feature = find_strongest_feature(file.best_features, MODEL.relevance, _RELEVANCE_TEMPLATES)
    if feature is None:
        return ""
    terms = _sort_terms(feature.terms, file.best_segment.get_weight)
    return _RELEVANCE_TEMPLATES[feature.name].format(
        terms=_quote_terms(terms, file.best_segment.surface_forms), paths=", ".join(terms[:_MAX_LISTED_PATHS])
    )


def _format_pair_reason(table: FeatureTable, index: int, neighbor: int) -> str:
    feature = find_strongest_feature(table.compute_pair_features(index, neighbor), MODEL.pair, _PAIR_TEMPLATES)
    if feature is None:
        return ""
    diff = table.files[index].diff
    other = table.files[neighbor].diff
    terms = _sort_terms(feature.terms, table.repository.get_rarity)
    surface_forms = extract_surface_forms(f"{diff.path}\n{diff.changed_text}")
    surface_forms |= other.definitions | diff.definitions | diff.identifiers
    return _PAIR_TEMPLATES[feature.name].format(terms=_quote_terms(terms, surface_forms), other=other.path)


def _sort_terms(terms: Iterable[str], get_weight: Callable[[str], float]) -> list[str]:
    """Sort `terms` by descending weight, then alphabetically."""
    return sorted(terms, key=lambda term: (-get_weight(term), term))


def _quote_terms(terms: list[str], surface_forms: Mapping[str, str]) -> str:
    return ", ".join(f'"{surface_forms.get(term, term)}"' for term in terms[:_MAX_QUOTED_TERMS])
