"""A request resolved against the repository: the paths that it names and the segments that describe the work."""

import re
from collections.abc import Collection
from pathlib import Path
from posixpath import basename

from antidrift.analysis.file_kinds import FileKind, classify_path
from antidrift.analysis.path_mentions import PathMentions
from antidrift.rules.constraints.paraphrases import strip_prohibitions
from antidrift.scope.model import Request, TextReader
from antidrift.scope.prompt_classifier import extract_topic_words
from antidrift.scope.repository_index import RepositoryIndex
from antidrift.scope.request_segment import RequestSegment, extract_pattern_text
from antidrift.util.run_cache import RunCache

_MAX_TEXT_CHARS = 20_000
_MAX_PROMPTS = 40
_MAX_DOCUMENTS = 3
_MAX_DOCUMENT_READS = 12
_RECENT_PROMPT_COUNT = 4

_URL = re.compile(r"https?://\S+")
_PLAN_FILE_NAME = re.compile(r"(?i)plan|spec|todo|task|design|rfc|prd|issue|proposal|roadmap")


class ParsedRequest:
    def __init__(
        self,
        request: Request,
        changed_paths: Collection[str],
        repository: RepositoryIndex,
        root: Path,
        read_text: TextReader,
        cache: RunCache,
    ) -> None:
        prompts = [cache.call(strip_prohibitions, text[:_MAX_TEXT_CHARS]) for text in request.prompts[-_MAX_PROMPTS:]]
        earlier_prompts = [prompt for prompt in prompts[:-1] if cache.call(_is_topical, prompt)]
        context = "\n".join(request.context)[:_MAX_TEXT_CHARS]
        self.earlier_paths = request.earlier_paths
        # A path in an older prompt is evidence, which its segment carries, and no longer decisive.
        active_prompts = [*earlier_prompts[-1:], *prompts[-1:]]
        self._prompt_mentions = cache.call(PathMentions, "\n".join(prompts))
        self._active_mentions = cache.call(PathMentions, _URL.sub(" ", "\n".join(active_prompts)))
        self._context_mentions = cache.call(PathMentions, context)
        self._allowed_patterns = PathMentions(
            "\n".join(cache.call(extract_pattern_text, text) for text in active_prompts)
        )

        documents = _read_specifications(self._list_mentioned_paths(repository, root), changed_paths, read_text)
        self._document_mentions = {path: PathMentions(text) for path, text in documents.items()}

        # The most current first. Each is scored separately, or a long conversation would outweigh a short last prompt.
        self.segments: list[RequestSegment] = []
        for text in _list_segment_texts(prompts[-1:], earlier_prompts, context, documents):
            segment = cache.call(RequestSegment, text, repository, read_text, text in prompts)
            if segment.words:
                self.segments.append(segment)
        self.words: set[str] = set().union(*(segment.words for segment in self.segments))

    def get_mention_reason(self, paths: list[str]) -> str:
        """Return a reason that states where the request names one of a file's `paths`, or "" if it names none."""
        for path in paths:
            if self._active_mentions.has_file(path):
                return "the request names it"
            if self._context_mentions.has_file(path):
                return "the accepted proposal or the to-do list names it"
            for document_path, mentions in self._document_mentions.items():
                if mentions.has_file(path):
                    return f"it is named in {document_path}, which the request refers to"
            patterns = self._allowed_patterns.find_patterns_matching(path)
            if patterns:
                return f"the request names {min(patterns)}"
        return ""

    def _list_mentioned_paths(self, repository: RepositoryIndex, root: Path) -> list[str]:
        """Return the tracked paths that the request mentions, then the other paths that the prompts mention."""
        paths = []
        for path in repository.paths:
            if self._prompt_mentions.has_file(path) or self._context_mentions.has_file(path):
                paths.append(path)
        paths.extend(self._prompt_mentions.list_paths_under(str(root)))
        return list(dict.fromkeys(paths))


def _read_specifications(paths: list[str], changed_paths: Collection[str], read_text: TextReader) -> dict[str, str]:
    """Return the text of the first _MAX_DOCUMENTS non-empty specifications among `paths`."""
    specification_paths = [path for path in paths if _is_specification(path, changed_paths)]
    documents = {}
    for path in specification_paths[:_MAX_DOCUMENT_READS]:
        text = read_text(path)
        if text:
            documents[path] = text[:_MAX_TEXT_CHARS]
        if len(documents) == _MAX_DOCUMENTS:
            break
    return documents


def _is_specification(path: str, changed_paths: Collection[str]) -> bool:
    """Return whether `path` is a document that describes the work, as opposed to one that the work edits.

    A plan is both, because its items get checked off.
    """
    if classify_path(path) != FileKind.DOCS:
        return False
    return path not in changed_paths or bool(_PLAN_FILE_NAME.search(basename(path)))


def _is_topical(prompt: str) -> bool:
    """Return whether `prompt` says more than "yes" or "continue"."""
    return bool(extract_topic_words(prompt))


def _list_segment_texts(
    last_prompts: list[str], earlier_prompts: list[str], context: str, documents: dict[str, str]
) -> list[str]:
    """Return the last prompt, the context, the documents, the recent prompts and the first prompt, without repeats."""
    recent_prompts = reversed(earlier_prompts[-_RECENT_PROMPT_COUNT:])
    texts = [*last_prompts, context, *documents.values(), *recent_prompts, *earlier_prompts[:1]]
    return [text for text in dict.fromkeys(texts) if text]
