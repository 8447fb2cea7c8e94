"""Matches by semantic similarity, with a small sentence-embedding model that runs locally on ONNX Runtime."""

import os
import re
import sys
import threading
from functools import cache
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from antidrift.gates.intent.excerpts import DiffExcerpt, has_enough_new_words
from antidrift.gates.intent.keywords import require_topic_words
from antidrift.gates.intent.matcher import Match
from antidrift.gates.model import SkipCheck
from antidrift.util.masking import format_excerpt

if TYPE_CHECKING:
    from fastembed import TextEmbedding

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|(?<!\d)\d++(?:\.\d+)+|[^\W\d_A-Za-z]+")
_WORDS_PER_CHUNK = 60
_MAX_CHUNK_COUNT = 32
_MAX_TRAILING_INTENT_LINES = 8
_model_lock = threading.Lock()


class _Chunk(NamedTuple):
    word_offset: int
    text: str


class EmbeddingMatcher(Struct, frozen=True):
    model: str = ""
    threshold: float = 0.269

    @property
    def cache_key(self) -> str:
        """The identity of this matcher in `gate_memos`. Changing the format discards the stored results."""
        return f"Embeddings(model={self.model!r}, threshold={self.threshold!r})"

    def match(self, intent: str, excerpts: list[DiffExcerpt], timeout: float = 0) -> Match:
        """Score by the maximum cosine similarity between a part of `intent` and a chunk of `excerpts`."""
        if not self.model:  # the default model supports only English
            require_topic_words(intent)
        with _model_lock:
            model = _load_model(self.model or DEFAULT_MODEL)

        queries = _split_intent(intent)
        vectors = list(model.embed([*queries, *_split_excerpts(excerpts)], batch_size=8))
        query_vectors = vectors[: len(queries)]
        chunk_vectors = vectors[len(queries) :]
        similarity = max(float(query @ chunk) for query, chunk in product(query_vectors, chunk_vectors))
        score = round(min(max(similarity, 0), 1), 3)
        return Match(
            score=score,
            description=f"the closest part of the change has a similarity of {score:.2f} to the request.",
            correction=f"Check that this is the work asked for: {format_excerpt(intent, 120)}",
            is_certain=has_enough_new_words(excerpts),
        )


def _split_intent(intent: str) -> list[str]:
    """Return `intent` itself, and its first and last lines of at least three words."""
    lines = [line for line in intent.splitlines() if len(line.split()) >= 3]
    return list(dict.fromkeys([intent, *lines[:1], *lines[-_MAX_TRAILING_INTENT_LINES:]]))


def _split_excerpts(excerpts: list[DiffExcerpt]) -> list[str]:
    """Return the chunks to embed. The first chunk of every file takes priority over the second of any file."""
    chunks = []
    for excerpt in excerpts:
        path_words = _WORD.findall(excerpt.path)
        changed_words = _WORD.findall(f"{excerpt.added} {excerpt.removed}")[: _WORDS_PER_CHUNK * _MAX_CHUNK_COUNT]
        # A file without changed words still has one chunk, for its path.
        for offset in range(0, max(len(changed_words), 1), _WORDS_PER_CHUNK):
            chunk_words = path_words + changed_words[offset : offset + _WORDS_PER_CHUNK]
            chunks.append(_Chunk(offset, " ".join(chunk_words)))
    chunks.sort(key=lambda chunk: chunk.word_offset)
    return [chunk.text for chunk in chunks[:_MAX_CHUNK_COUNT]]


@cache
def _load_model(name: str) -> TextEmbedding:
    if not find_spec("fastembed"):
        if sys.version_info >= (3, 15):  # the `embeddings` extra has the same marker
            raise SkipCheck("fastembed needs onnxruntime, which has no build for Python 3.15; use Python 3.14")
        raise SkipCheck("fastembed is not installed; it comes with the `embeddings` extra")
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    supported_names = {description["model"].lower() for description in TextEmbedding.list_supported_models()}
    if name.lower() not in supported_names:
        # fastembed requires `dim`, but only reports it.
        TextEmbedding.add_custom_model(
            name, PoolingType.MEAN, normalization=True, sources=ModelSource(hf=name), dim=384
        )
    cache_directory = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "antidrift/models")
    try:
        return TextEmbedding(name, cache_dir=str(cache_directory))
    except Exception as error:
        raise SkipCheck(f"the model {name} could not be loaded: {format_excerpt(str(error))}") from None
