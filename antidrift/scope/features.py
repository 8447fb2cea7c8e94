"""Features, and the models that turn them into log-odds."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from math import fsum, log1p, sumprod

from msgspec import Struct

# One row for each feature, by name, and one for the "intercept". See `compute_log_odds` for the columns.
type Weights = Mapping[str, Sequence[float]]


class Feature(Struct, frozen=True, gc=False):
    name: str  # the key in Weights
    value: float
    terms: Collection[str] = ()  # the words, identifiers or paths that a reason can quote


def create_overlap_feature(name: str, terms: Collection[str], get_weight: Callable[[str], float]) -> Feature:
    """Return a feature that grows logarithmically with the total weight of `terms`."""
    if not terms:
        return Feature(name, 0)
    return Feature(name, log1p(fsum(map(get_weight, terms))), terms)


def create_size_feature(name: str, size: float, minimum: float, maximum: float) -> Feature:
    """Return the logarithm of `size`, clamped to the range that the weights were fitted on."""
    return Feature(name, log1p(min(max(size, minimum), maximum)))


def compute_log_odds(features: Iterable[Feature], weights: Weights) -> float:
    """Evaluate a network with one hidden layer. With one column of weights, it is a logistic regression.

    Each column gives a weighted sum. The first counts in full, and the others alternately only above and only below 0.
    The result is therefore monotonic in each feature whose weights have one sign.
    """
    values = [1.0]
    rows = [weights["intercept"]]
    for feature in features:
        if feature.value and feature.name in weights:
            values.append(feature.value)
            rows.append(weights[feature.name])
    log_odds, *activations = [sumprod(values, column) for column in zip(*rows, strict=True)]
    for activation in activations[::2]:
        if activation > 0:
            log_odds += activation
    for activation in activations[1::2]:
        if activation < 0:
            log_odds += activation
    return log_odds


def find_strongest_feature(features: Iterable[Feature], weights: Weights, names: Collection[str]) -> Feature | None:
    """Return the positive feature among `names` that can contribute most to the log-odds."""
    candidates = [feature for feature in features if feature.value > 0 and feature.name in names]
    return max(candidates, key=lambda feature: sum(weights.get(feature.name, ())) * feature.value, default=None)
