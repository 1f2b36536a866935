"""A layer norm with its ReLU, and the slopes of both. torch makes a pass and a tensor for each."""

import numpy as np

from uavmec.arrays import Singles
from uavmec.physics.compiled import compiled_for_learning

EPSILON = 1e-5  # of a layer norm's variance
_ZERO, _ONE = np.float32(0.0), np.float32(1.0)


@compiled_for_learning
def normalise(values: Singles, gain: Singles, shift: Singles, scores: Singles) -> Singles:
    """In place. Returns 1 over each row's deviation.

    `scores` gets the standard scores. Where they are not needed, one row of it will do.
    """
    rows, units = values.shape
    scales, share = np.empty(rows, np.float32), np.float32(1.0 / units)
    for row in range(rows):
        total, squares, kept = _ZERO, _ZERO, min(row, len(scores) - 1)
        for unit in range(units):
            total += values[row, unit]
        mean = total * share
        for unit in range(units):
            gap = values[row, unit] - mean
            squares += gap * gap
        scales[row] = scale = _ONE / np.sqrt(squares * share + np.float32(EPSILON))
        for unit in range(units):
            scores[kept, unit] = score = (values[row, unit] - mean) * scale
            value = score * gain[unit] + shift[unit]
            values[row, unit] = _ZERO if value < _ZERO else value
    return scales


@compiled_for_learning
def back_through_relu(slopes: Singles, outputs: Singles) -> Singles:
    """In place. Returns a row with the slope of the bias."""
    rows, units = slopes.shape
    sums = np.zeros((1, units), np.float32)
    for row in range(rows):
        for unit in range(units):
            slope = slopes[row, unit]
            slopes[row, unit] = slope = _ZERO if outputs[row, unit] <= _ZERO else slope
            sums[0, unit] += slope
    return sums


@compiled_for_learning
def back_through_norm(
    slopes: Singles, outputs: Singles, gain: Singles, scores: Singles, scales: Singles
) -> Singles:
    """In place. Returns rows with the slopes of the bias, the gain and the shift."""
    rows, units = slopes.shape
    sums, share = np.zeros((3, units), np.float32), np.float32(1.0 / units)
    sums[2] = back_through_relu(slopes, outputs)[0]
    for row in range(rows):
        mean, trend = _ZERO, _ZERO
        for unit in range(units):
            along = slopes[row, unit] * scores[row, unit]
            sums[1, unit] += along
            mean += slopes[row, unit] * gain[unit]
            trend += along * gain[unit]
        mean, trend, scale = mean * share, trend * share, scales[row]
        for unit in range(units):
            slope = (slopes[row, unit] * gain[unit] - mean - scores[row, unit] * trend) * scale
            slopes[row, unit] = slope
            sums[0, unit] += slope
    return sums
