"""Loads the fitted weights, which benchmarks/scope_fit.py writes to weights.json."""

from pathlib import Path

import msgspec

from antidrift.scope.features import Weights

MODEL_PATH = Path(__file__).with_suffix(".json")


class Model(msgspec.Struct, frozen=True):
    sources: list[str]  # the histories and logs in the fit
    relevance: Weights  # whether a file is in scope, from the request alone
    pair: Weights  # whether two files are one unit of work
    propagation: list[Weights]  # whether a file is in scope, given the scores of the others; one table per round
    alarm: Weights  # whether any file is out of scope, given the files with a negative score


MODEL = msgspec.json.decode(MODEL_PATH.read_bytes(), type=Model)
