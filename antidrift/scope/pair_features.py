"""The features that indicate whether two changed files are one unit of work. All are symmetric."""

from collections.abc import Iterator
from math import log1p, sqrt

from antidrift.analysis.file_kinds import FileKind
from antidrift.scope.diff_vectors import DiffVectors, TermVector
from antidrift.scope.features import Feature, create_overlap_feature, create_size_feature
from antidrift.scope.parsed_diff import ParsedDiff
from antidrift.scope.repository_index import RepositoryIndex


def compute_pair_features(left: DiffVectors, right: DiffVectors, repository: RepositoryIndex) -> list[Feature]:
    return [
        *_compute_path_features(left.diff, right.diff, repository),
        *_compute_change_type_features(left.diff, right.diff),
        *_compute_identifier_features(left.diff, right.diff, repository),
        *_compute_similarity_features(left, right),
        *_compute_history_features(left, right, repository),
    ]


def _compute_path_features(left: ParsedDiff, right: ParsedDiff, repository: RepositoryIndex) -> Iterator[Feature]:
    is_one_test = (left.kind == FileKind.TEST) != (right.kind == FileKind.TEST)
    yield Feature("test_and_subject", is_one_test and left.subject_key == right.subject_key)
    shared_words = left.subject_words & right.subject_words
    yield create_overlap_feature("shared_file_name_words", shared_words, repository.get_path_rarity)
    yield Feature("same_extension", left.path.rpartition(".")[2] == right.path.rpartition(".")[2])
    yield Feature("same_directory", left.directory == right.directory)
    depth = _count_common_directories(left.directory, right.directory)
    yield create_size_feature("common_directory_depth", depth, 0, 3)
    yield Feature("_with_".join(sorted((left.kind, right.kind))), 1)


def _count_common_directories(left: str, right: str) -> int:
    count = 0
    for left_name, right_name in zip(left.split("/"), right.split("/"), strict=False):
        if not left_name or left_name != right_name:
            break
        count += 1
    return count


def _compute_change_type_features(left: ParsedDiff, right: ParsedDiff) -> Iterator[Feature]:
    yield Feature("both_prose", left.is_prose and right.is_prose)
    yield Feature("both_formatting_only", left.is_formatting_only and right.is_formatting_only)
    yield Feature("both_shrink", max(0, min(-left.growth, -right.growth)))
    yield Feature("both_spelling_fixes", left.is_spelling_fix and right.is_spelling_fix)
    yield Feature("both_number_only", left.is_number_only and right.is_number_only)
    yield Feature("is_one_number_only", left.is_number_only != right.is_number_only)
    yield Feature("any_import_only", left.is_import_only or right.is_import_only)
    yield Feature("is_one_prose", left.is_prose != right.is_prose)
    yield Feature("is_one_new", left.is_new != right.is_new)
    yield Feature("both_new", left.is_new and right.is_new)
    yield Feature("both_deleted", left.is_deleted and right.is_deleted)
    yield Feature("growth_similarity", 1 - abs(left.growth - right.growth) / 2)


def _compute_identifier_features(left: ParsedDiff, right: ParsedDiff, repository: RepositoryIndex) -> Iterator[Feature]:
    def get_cubed_rarity(identifier: str) -> float:
        return repository.get_rarity(identifier) ** 3

    yield Feature("imports", left.has_import_of(right) or right.has_import_of(left))
    yield Feature("reference_added_or_removed", _has_novel_reference(left, right) or _has_novel_reference(right, left))
    subject_coverage = max(_compute_subject_coverage(left, right), _compute_subject_coverage(right, left))
    yield Feature("subject_in_diff", subject_coverage)

    packages = _find_imported_packages(left, right) | _find_imported_packages(right, left)
    yield create_overlap_feature("shared_dependency", packages, repository.get_rarity)
    novel_identifiers = left.compound_identifiers & left.novel_identifiers & right.novel_identifiers
    yield create_overlap_feature("shared_novel_identifiers", novel_identifiers, get_cubed_rarity)
    used_by_right = left.definitions.keys() & right.identifiers.keys()
    used_by_left = right.definitions.keys() & left.identifiers.keys()
    yield create_overlap_feature("definition_and_use", used_by_right | used_by_left, get_cubed_rarity)

    yield Feature("shared_edited_tokens", _compute_overlap(left.edited_tokens, right.edited_tokens))
    yield Feature("bigram_similarity", _compute_overlap(left.bigrams, right.bigrams))
    yield Feature("shared_bigrams", log1p(len(left.bigrams & right.bigrams)))
    mention_weight = max(_get_mention_weight(left, right, repository), _get_mention_weight(right, left, repository))
    yield Feature("mentions_file", mention_weight)


def _has_novel_reference(diff: ParsedDiff, other: ParsedDiff) -> bool:
    """Return whether `other` is new or deleted, and `diff` adds its first mention or removes its last."""
    return (other.is_new or other.is_deleted) and other.subject_key in diff.novel_identifiers


def _get_mention_weight(diff: ParsedDiff, other: ParsedDiff, repository: RepositoryIndex) -> float:
    """Return the rarity of the subject of `other` if the file of `diff` mentions it, and otherwise 0."""
    if other.subject_key not in diff.file_identifiers:
        return 0
    return repository.get_rarity(other.subject_key)


def _compute_subject_coverage(diff: ParsedDiff, other: ParsedDiff) -> float:
    """Return the fraction of the subject words of `other` that are on the changed lines of `diff`."""
    return len(other.subject_words & diff.words) / max(len(other.subject_words), 1)


def _find_imported_packages(manifest: ParsedDiff, code: ParsedDiff) -> set[str]:
    """Return the identifiers that are on the changed lines of both files and that `code` imports."""
    if manifest.kind != FileKind.MANIFEST or code.kind == FileKind.MANIFEST:
        return set()
    return manifest.identifiers.keys() & code.imported_identifiers & code.identifiers.keys()


def _compute_similarity_features(left: DiffVectors, right: DiffVectors) -> Iterator[Feature]:
    yield _create_similarity_feature("word_similarity", left.words, right.words)
    yield _create_similarity_feature("edit_similarity", left.edited_words, right.edited_words)
    yield _create_similarity_feature("identifier_similarity", left.identifiers, right.identifiers)
    yield _create_similarity_feature("novel_word_similarity", left.novel_words, right.novel_words)
    yield _create_similarity_feature("context_similarity", left.context_words, right.context_words)
    is_disjoint = left.words.terms.isdisjoint(right.words.terms)
    yield Feature("no_shared_word", is_disjoint)
    has_logic_change = left.diff.is_logic_change or right.diff.is_logic_change
    has_shared_context = not left.context_words.terms.isdisjoint(right.context_words.terms)
    yield Feature("no_shared_word_in_code", is_disjoint and has_logic_change and not has_shared_context)

    # Long diffs share words by chance.
    word_counts = (len(left.words.terms), len(right.words.terms))
    yield create_size_feature("min_word_count", min(word_counts), 12, 500)
    yield create_size_feature("max_word_count", max(word_counts), 30, 500)


def _create_similarity_feature(name: str, left: TermVector, right: TermVector) -> Feature:
    """Return the square root of the cosine similarity, because the first shared terms are the strongest evidence."""
    shared_terms = left.terms & right.terms
    return Feature(name, sqrt(left.compute_squared_norm(shared_terms) / (left.norm * right.norm)), shared_terms)


def _compute_overlap[T](left: set[T], right: set[T]) -> float:
    """Return the square root of the smoothed fraction of the smaller set that is in the larger one."""
    return sqrt(len(left & right) / (min(len(left), len(right)) + 1))


def _compute_history_features(left: DiffVectors, right: DiffVectors, repository: RepositoryIndex) -> Iterator[Feature]:
    shared_commit_count = len(left.commits & right.commits)
    commit_counts = (len(left.commits), len(right.commits))
    yield Feature("is_history_sparse", repository.history_sparsity)
    yield Feature("is_repository_missing", repository.terms.is_empty)
    yield Feature("cochange", shared_commit_count / (min(commit_counts) + 2))
    yield Feature("mutual_cochange", shared_commit_count / (max(commit_counts) + 2))
    if shared_commit_count == 0:
        yield Feature("no_cochange", log1p(min(commit_counts)))
    yield Feature("single_file_commit_rate", max(left.single_file_rate, right.single_file_rate))

    if left.diff.kind != right.diff.kind:
        left_rate = _compute_kind_cochange(left.commits, right.diff.kind, repository)
        right_rate = _compute_kind_cochange(right.commits, left.diff.kind, repository)
        yield Feature("kind_cochange", max(left_rate, right_rate))
    if left.diff.directory != right.diff.directory:
        left_commits = repository.commits_by_directory[left.diff.directory]
        right_commits = repository.commits_by_directory[right.diff.directory]
        yield Feature("directory_cochange", len(left_commits & right_commits) / (len(left_commits | right_commits) + 2))


def _compute_kind_cochange(commits: set[int], kind: FileKind, repository: RepositoryIndex) -> float:
    """Return the smoothed fraction of `commits` that changed a file of `kind`."""
    return len(commits & repository.commits_by_kind[kind]) / (len(commits) + 2)
