"""Infers, with no plan and no language model, which changed files a request does not explain."""

from antidrift.scope.inference import find_unplanned_versions, infer_scope
from antidrift.scope.model import MAX_FILE_COUNT, Request, ScopeResult
from antidrift.scope.repository_index import clear_caches

__all__ = ["MAX_FILE_COUNT", "Request", "ScopeResult", "clear_caches", "find_unplanned_versions", "infer_scope"]
