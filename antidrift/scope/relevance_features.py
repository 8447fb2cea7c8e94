"""The features that relate one changed file to one segment of the request."""

from collections.abc import Iterator
from math import fsum, log, sqrt
from posixpath import dirname

from antidrift.analysis.file_kinds import FileKind
from antidrift.scope.features import Feature, create_overlap_feature, create_size_feature
from antidrift.scope.parsed_diff import PREFIX_CHARS, ParsedDiff
from antidrift.scope.parsed_request import ParsedRequest
from antidrift.scope.repository_index import RepositoryIndex
from antidrift.scope.request_segment import RequestSegment
from antidrift.scope.tokenizer import extract_tokens, extract_words, normalize_identifier
from antidrift.util.run_cache import RunCache

_RECENT_PATH_COUNT = 4

_DEPENDENCY_WORDS = extract_words(
    "bump dependency deps upgrade install package version release pin lockfile requirements library"
)
_WORDS_BY_KIND = {
    FileKind.LOCK: _DEPENDENCY_WORDS,
    FileKind.MANIFEST: _DEPENDENCY_WORDS,
    FileKind.CHANGELOG: extract_words("changelog release version notes"),
    FileKind.CI: extract_words("ci workflow actions pipeline"),
    FileKind.TEST: extract_words("tests spec coverage flaky"),
    FileKind.DOCS: extract_words("docs document documentation readme typo guide link spelling grammar"),
    FileKind.CONFIG: extract_words("config configure configuration settings lint"),
    FileKind.SOURCE: set[str](),
}
_FORMATTING_WORDS = extract_words("format formatting formatter indent whitespace lint linter prettier gofmt style sort")
_SPELLING_WORDS = extract_words("typo spelling misspelled grammar")
_TYPING_WORDS = extract_words("types typing hints annotations mypy pyright typescript")
_ANNOTATION_WORDS = extract_words("type typing str int bool string number optional unknown cast union list dict")
_REMOVAL_WORDS = extract_words("remove delete drop unused dead")


def compute_relevance_features(
    diff: ParsedDiff, request: ParsedRequest, repository: RepositoryIndex, cache: RunCache
) -> list[list[Feature]]:
    """Return one list of features for each segment of `request`, of which the first is the most current."""
    segments = request.segments
    shared_features = [
        *_compute_change_features(diff, repository),
        *_compute_session_features(diff, request, repository),
    ]
    features_by_segment = []
    for index, segment in enumerate(segments):
        features = shared_features + cache.call(_compute_segment_features, diff, segment, repository)
        if index > 0:
            # A match with an older segment is weaker evidence, the more so the more specific the newest one is.
            features.append(create_size_feature("newest_segment_weight", segments[0].total_weight, 0, 20))
            features.append(create_size_feature("segment_count", len(segments) - 2, 0, 6))
            features.append(create_size_feature("segment_age", index * segment.is_prompt, 0, 8))
        features_by_segment.append(features)
    return features_by_segment


def _compute_segment_features(diff: ParsedDiff, segment: RequestSegment, repository: RepositoryIndex) -> list[Feature]:
    return [
        *_compute_path_features(diff, segment, repository),
        *_compute_symbol_features(diff, segment, repository),
        *_compute_word_features(diff, segment, repository),
        *_compute_size_features(diff, segment),
        *_compute_target_features(diff, segment, repository),
        *_compute_history_features(diff, segment, repository),
        *_compute_kind_features(diff, segment),
        Feature("is_proposal", not segment.is_prompt),
    ]


def _compute_change_features(diff: ParsedDiff, repository: RepositoryIndex) -> Iterator[Feature]:
    """Yield the features that do not depend on the request."""
    yield Feature(f"is_{diff.kind}", 1)
    yield Feature("is_new", diff.is_new)
    yield Feature("is_deleted", diff.is_deleted)
    yield Feature("is_formatting_only", diff.is_formatting_only)
    yield Feature("is_prose", diff.is_prose)
    yield Feature("is_import_only", diff.is_import_only)
    yield Feature("is_number_only", diff.is_number_only)
    yield Feature("is_history_sparse", repository.history_sparsity)
    yield Feature("is_repository_missing", repository.terms.is_empty)
    commits = repository.get_commits_changing(diff.paths)
    yield create_size_feature("is_large", len(diff.changed_lines), 4, 300)
    yield Feature("is_growing", diff.growth)
    yield Feature("single_file_commit_rate", repository.compute_single_file_rate(commits))


def _compute_session_features(
    diff: ParsedDiff, request: ParsedRequest, repository: RepositoryIndex
) -> Iterator[Feature]:
    """Yield the features that relate the file to the full conversation, and to the work for its earlier prompts."""
    if len(request.segments) > 1:
        yield Feature("is_conversation", 1)
        yield Feature("conversation_edit_coverage", _compute_weighted_edit_coverage(diff, request.words, repository))
        yield create_size_feature("conversation_word_count", len(request.words) / 20, 0, 100)
    paths = request.earlier_paths
    if paths:
        yield create_size_feature("earlier_path_count", len(paths), 0, 40)
        yield Feature("changed_earlier", any(path in paths for path in diff.paths))
        yield Feature("changed_recently", diff.path in paths[-_RECENT_PATH_COUNT:])
        yield Feature("directory_changed_earlier", diff.directory in map(dirname, paths))


def _compute_path_features(diff: ParsedDiff, segment: RequestSegment, repository: RepositoryIndex) -> Iterator[Feature]:
    get_rarity = repository.get_path_rarity
    yield create_overlap_feature("file_name_match", diff.subject_words & segment.words, get_rarity)
    yield create_overlap_feature("directory_name_match", diff.directory_words & segment.words, get_rarity)
    yield Feature("headline_path_coverage", segment.compute_coverage(segment.headline_words, diff.path_words))
    yield Feature("file_name_coverage", len(diff.subject_words & segment.words) / (len(diff.subject_words) + 0.5))
    yield Feature("path_named", segment.mentions.has_file(diff.path))
    yield Feature("directory_named", bool(segment.patterns.find_patterns_matching(diff.path)))
    yield Feature("subject_named", diff.subject_key in segment.named_subjects)
    yield Feature("subject_spelled_out", diff.subject_key in segment.joined_words)
    yield Feature("is_target", diff.path in segment.targets)
    normalized_path = normalize_identifier(diff.path)
    substrings = {word for word in segment.words - diff.path_words if len(word) > 3 and word in normalized_path}
    yield create_overlap_feature("path_substring_match", substrings, segment.get_weight)


def _compute_symbol_features(
    diff: ParsedDiff, segment: RequestSegment, repository: RepositoryIndex
) -> Iterator[Feature]:
    symbols = segment.symbols.keys()
    get_rarity = repository.get_rarity
    yield create_overlap_feature("symbol_in_diff", symbols & diff.identifiers.keys(), get_rarity)
    yield create_overlap_feature("symbol_added_or_removed", symbols & diff.novel_identifiers, get_rarity)
    yield create_overlap_feature("symbol_defined", segment.identifiers & diff.definitions.keys(), get_rarity)
    yield create_overlap_feature("symbol_in_file", symbols & diff.file_identifiers, get_rarity)
    issue_numbers = segment.issue_numbers & (diff.tokens | extract_tokens(diff.path))
    yield Feature("issue_number", bool(issue_numbers), issue_numbers)
    yield create_size_feature("symbol_count", len(symbols), 0, 100)
    yield create_size_feature("unmatched_symbols", fsum(map(get_rarity, symbols - diff.file_identifiers)), 0, 4)


def _compute_word_features(diff: ParsedDiff, segment: RequestSegment, repository: RepositoryIndex) -> Iterator[Feature]:
    matches = segment.words & diff.words
    headline = segment.headline_words
    get_weight = segment.get_weight
    yield create_overlap_feature("definition_word_match", segment.words & diff.definition_words, get_weight)
    prefix_matches = {word for word in headline - matches if word[:PREFIX_CHARS] in diff.word_prefixes}
    yield create_overlap_feature("prefix_match", prefix_matches, get_weight)
    context_matches = segment.words & diff.context_words
    yield Feature("context_coverage", segment.compute_coverage(headline, diff.context_words), context_matches)
    yield Feature("max_word_weight", max(map(get_weight, headline & matches), default=0), matches)
    yield create_overlap_feature("novel_word_match", segment.words & diff.novel_words, get_weight)
    yield Feature("request_coverage", segment.compute_coverage(segment.words, matches), matches)

    edit_coverage = len(segment.words & diff.edited_words) / (len(diff.edited_words) + 2)
    yield Feature("edit_coverage", edit_coverage, matches)
    yield Feature("edit_coverage_lift", log((edit_coverage + 0.02) / (segment.chance_match_rate + 0.02)), matches)
    yield Feature("weighted_edit_coverage", _compute_weighted_edit_coverage(diff, segment.words, repository), matches)

    yield Feature("no_shared_word", not matches and segment.words.isdisjoint(diff.path_words))
    is_disjoint = segment.words.isdisjoint(diff.file_words) and segment.words.isdisjoint(diff.subject_words)
    yield Feature("no_shared_word_in_file", is_disjoint)
    yield Feature("no_shared_word_in_code", is_disjoint and diff.is_logic_change)

    # A request may ask for several changes, and a file needs to match only one of them.
    diff_and_path_words = matches | diff.path_words
    coverages = (segment.compute_coverage(sentence, diff_and_path_words) for sentence in segment.sentences)
    yield Feature("sentence_coverage", max(coverages, default=0), matches)

    bigram_weights = {" ".join(bigram): fsum(map(get_weight, bigram)) for bigram in segment.bigrams & diff.bigrams}
    yield create_overlap_feature("shared_bigrams", bigram_weights, bigram_weights.__getitem__)


def _compute_weighted_edit_coverage(diff: ParsedDiff, words: set[str], repository: RepositoryIndex) -> float:
    """Return the square root of the fraction of the edited words, weighted by rarity, that are among `words`."""
    matched_weight = fsum(repository.list_squared_rarities(words & diff.edited_words))
    return sqrt(matched_weight / (fsum(repository.list_squared_rarities(diff.edited_words)) + 1))


def _compute_size_features(diff: ParsedDiff, segment: RequestSegment) -> Iterator[Feature]:
    """Yield the features that offset the chance matches in a long diff, file or request."""
    yield create_size_feature("diff_word_count", len(diff.words), 8, 500)
    yield create_size_feature("file_word_count", len(diff.file_words), 100, 2000)
    yield create_size_feature("excess_request_weight", segment.total_weight / 15 - 1, 0, 20)
    yield Feature("chance_match_rate", segment.chance_match_rate)
    yield create_size_feature("headline_weight", fsum(map(segment.get_weight, segment.headline_words)), 0, 5)


def _compute_target_features(
    diff: ParsedDiff, segment: RequestSegment, repository: RepositoryIndex
) -> Iterator[Feature]:
    yield Feature("other_targets", bool(segment.targets) and diff.path not in segment.targets)
    yield create_size_feature("named_file_count", len(segment.named_files), 0, 10)

    importing_targets = []
    for path, imported_identifiers in segment.imports_by_target.items():
        if path not in diff.paths and diff.subject_key in imported_identifiers:
            importing_targets.append(path)
    yield Feature("imported_by_target", bool(importing_targets), importing_targets)

    commits = repository.get_commits_changing(diff.paths)
    cochange_rates = []
    for path in segment.targets:
        if path not in diff.paths:
            target_commits = repository.get_commits_changing([path])
            cochange_rates.append(len(commits & target_commits) / (len(target_commits) + 2))
    yield Feature("target_cochange", max(cochange_rates, default=0))


def _compute_history_features(
    diff: ParsedDiff, segment: RequestSegment, repository: RepositoryIndex
) -> Iterator[Feature]:
    """Yield how often the commits with a headline word in their title changed this file, kind and directory."""
    commits = repository.get_commits_changing(diff.paths)
    base_rate = len(commits) / (repository.commit_count + 1)
    lifts = {}
    for word in segment.headline_words:
        title_commits = repository.get_commits_with_title_word(word)
        lift = len(title_commits & commits) / (len(title_commits) + 1) - base_rate
        if lift > 0:
            lifts[word] = lift
    yield create_overlap_feature("file_title_lift", lifts, lifts.__getitem__)

    kind_lifts = _compute_title_lifts(repository.commits_by_kind[diff.kind], segment, repository)
    yield Feature("kind_positive_lift", max([0, *kind_lifts]))
    yield Feature("kind_negative_lift", -min([0, *kind_lifts]))
    directory_lifts = _compute_title_lifts(repository.commits_by_directory[diff.directory], segment, repository)
    yield Feature("directory_positive_lift", max([0, *directory_lifts]))
    yield Feature("directory_negative_lift", -min([0, *directory_lifts]))


def _compute_title_lifts(commits: set[int], segment: RequestSegment, repository: RepositoryIndex) -> list[float]:
    """Return, for each headline word, the smoothed log lift of `commits` among the commits with it in their title."""
    base_rate = (len(commits) + 1) / (repository.commit_count + 2)
    lifts = []
    for word in segment.all_headline_words:
        title_commits = repository.get_commits_with_title_word(word)
        lifts.append(log((len(title_commits & commits) / base_rate + 3) / (len(title_commits) + 3)))
    return lifts


def _compute_kind_features(diff: ParsedDiff, segment: RequestSegment) -> Iterator[Feature]:
    kind_words = _WORDS_BY_KIND[diff.kind] & segment.words
    yield Feature("kind_requested", bool(kind_words), kind_words)
    yield Feature(f"{segment.work_type}_work_with_{diff.kind}", 1)
    yield Feature(f"is_{segment.work_type}_work", 1)
    yield Feature("open_ended_request", segment.is_open_ended)
    is_typing_request = bool(_TYPING_WORDS & segment.headline_words)
    yield Feature("typing_requested", is_typing_request and bool(_ANNOTATION_WORDS & diff.edited_words))
    is_docs_request = bool(_WORDS_BY_KIND[FileKind.DOCS] & segment.headline_words)
    yield Feature("code_change_for_docs_request", is_docs_request and not diff.is_prose)
    yield Feature("formatting_requested", bool(_FORMATTING_WORDS & segment.words) and diff.is_formatting_only)
    yield Feature("spelling_requested", bool(_SPELLING_WORDS & segment.words) and diff.is_spelling_fix)
    if _REMOVAL_WORDS & segment.all_words:
        yield Feature("removal_requested", -diff.growth)
