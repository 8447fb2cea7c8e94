"""Trains the networks that `antidrift.scope.features.compute_log_odds` evaluates."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from antidrift.scope.features import Feature, Weights

_BATCH_SIZE = 512
_LEARNING_RATE = 0.02
_MOMENTUM_DECAY = 0.9
_VARIANCE_DECAY = 0.99
_LINEAR_PENALTY_FACTOR = 0.2
_MIN_SCALE = 0.15  # so that standardizing does not inflate a rare feature


class Example(NamedTuple):
    features: list[Feature]
    label: bool
    weight: float


class TrainingOptions(NamedTuple):
    hidden_unit_count: int
    step_count: int
    l2_penalty: float


def train_network(examples: list[Example], options: TrainingOptions, get_sign: Callable[[str], int]) -> Weights:
    """Minimize the log loss. `get_sign` returns the sign that a feature's weights must have, or 0 for any."""
    names, inputs = _build_matrix(examples)
    means = inputs.mean(axis=0)
    scales = inputs.std(axis=0) + _MIN_SCALE
    labels = np.array([example.label for example in examples], np.float32)
    example_weights = np.array([example.weight for example in examples], np.float32)
    signs = np.array(list(map(get_sign, names)))
    weights, biases = _run_adam(
        (inputs - means) / scales, labels, example_weights / example_weights.mean(), signs, options
    )

    weights /= scales[:, None]
    rows = {"intercept": biases - means @ weights, **dict(zip(names, weights, strict=True))}
    return {name: [round(float(weight), 3) + 0.0 for weight in row] for name, row in rows.items()}


def _build_matrix(examples: list[Example]) -> tuple[list[str], np.ndarray]:
    names = sorted({feature.name for example in examples for feature in example.features})
    columns = {name: column for column, name in enumerate(names)}
    matrix = np.zeros((len(examples), len(names)), np.float32)
    for row, example in zip(matrix, examples, strict=True):
        for feature in example.features:
            row[columns[feature.name]] = feature.value
    return names, matrix


def _run_adam(
    inputs: np.ndarray, labels: np.ndarray, example_weights: np.ndarray, signs: np.ndarray, options: TrainingOptions
) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights and the biases. Each step is projected onto the constraints in `signs`."""
    rng = np.random.default_rng(0)
    unit_count = 1 + options.hidden_unit_count
    # The side of 0 on which each unit counts. The first unit is linear.
    sides = np.array([0, *[1, -1] * (options.hidden_unit_count // 2)])
    penalties = options.l2_penalty * np.where(sides == 0, _LINEAR_PENALTY_FACTOR, 1)
    weights = rng.normal(size=(len(signs), unit_count)) * 0.5 / len(signs) ** 0.5
    biases = np.zeros(unit_count)
    gains = np.where(sides == 0, 1, 0.2)
    parameters = [weights, biases, gains]
    momenta = [np.zeros_like(parameter) for parameter in parameters]
    variances = [np.zeros_like(parameter) for parameter in parameters]

    for step in range(1, options.step_count + 1):
        batch = rng.integers(len(labels), size=_BATCH_SIZE)
        sums = inputs[batch] @ weights + biases
        is_active = sums * sides >= 0
        activations = sums * is_active
        probabilities = 0.5 + 0.5 * np.tanh(activations @ gains / 2)
        errors = example_weights[batch] * (probabilities - labels[batch]) / _BATCH_SIZE
        sum_errors = np.outer(errors, gains) * is_active
        gradients = [
            inputs[batch].T @ sum_errors + penalties * weights,
            sum_errors.sum(axis=0),
            (errors @ activations + penalties * gains) * (sides != 0),
        ]
        learning_rate = _LEARNING_RATE * (1 - step / options.step_count)
        for parameter, momentum, variance, gradient in zip(parameters, momenta, variances, gradients, strict=True):
            momentum += (1 - _MOMENTUM_DECAY) * (gradient - momentum)
            variance += (1 - _VARIANCE_DECAY) * (gradient**2 - variance)
            deviation = np.sqrt(variance / (1 - _VARIANCE_DECAY**step)) + 1e-7
            parameter -= learning_rate * momentum / (1 - _MOMENTUM_DECAY**step) / deviation
        weights *= weights * signs[:, None] >= 0
        gains *= gains >= 0
    return weights * gains, biases * gains
