"""A perceptron's layers, which is where training spends its time.

On the CPU a large pass is one step of autograd, worked out on numpy's views of the tensors.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from uavmec.arrays import Singles
from uavmec.learn import activations
from uavmec.learn.products import is_worth_it, product

# A weight and a bias, and perhaps a layer norm's gain and shift. One network's weight lies by
# output and input, as torch's does. Twins' lie by twin, input and output, and have no norm.
Layer = tuple[Tensor, ...]
_Arrays = list[list[Singles]]  # of one network, by layer
_NARROW = 32


def through(rows: Tensor, layers: Sequence[Layer]) -> Tensor:
    """A ReLU follows each layer but the last. Twins' outputs are led by the twin."""
    flat = rows.flatten(0, -2) if rows.dim() > 2 else rows
    if _is_for_torch(flat, layers):
        outputs = _through_torch(flat, layers)
    elif torch.is_grad_enabled():
        outputs = _Layers.apply(flat, layers, *chain(*layers))  # type: ignore[no-untyped-call]
    else:
        outputs = _forward(flat, layers, None)
    return outputs if flat is rows else torch.unflatten(outputs, -2, rows.shape[:-1])


def _is_for_torch(rows: Tensor, layers: Sequence[Layer]) -> bool:
    if torch.compiler.is_exporting() or not rows.is_cpu or rows.dtype != torch.float32:
        return True
    weights = sum(layer[0].shape[-2:].numel() for layer in layers)
    return rows.dim() != 2 or not is_worth_it(rows.shape[0] * weights)


def _through_torch(rows: Tensor, layers: Sequence[Layer]) -> Tensor:
    for depth, (weight, bias, *norm) in enumerate(layers, 1):
        if weight.dim() == 2:
            rows = nn.functional.linear(rows, weight, bias)
        else:
            rows = torch.baddbmm(bias, rows.expand(len(weight), -1, -1), weight)
        if norm:
            rows = nn.functional.layer_norm(rows, bias.shape, norm[0], norm[1], activations.EPSILON)
        if depth < len(layers):
            rows = rows.relu_()
    return rows


def _networks(layers: _Arrays) -> Iterator[_Arrays]:
    """Views of each twin's parts, as one network has them."""
    if layers[0][0].ndim == 2:
        yield layers
    else:
        for twin in range(len(layers[0][0])):
            yield [[weight[twin].T, bias[twin, 0]] for weight, bias in layers]


def _forward(rows: Tensor, layers: Sequence[Layer], kept: list[Any] | None) -> Tensor:
    """`kept` gets, for each network, what its slopes need."""
    arrays = [[one.numpy(force=True) for one in layer] for layer in layers]
    firsts, outputs = np.ascontiguousarray(rows.numpy(force=True)), []
    for network in _networks(arrays):
        values, seen = firsts, list[Any]()
        for depth, (weight, bias, *norm) in enumerate(network, 1):
            inputs, normalised = values, None
            values = product(inputs, weight.T, bias, relu=depth < len(network) and not norm)
            if norm:
                scores = np.empty_like(values[: 1 if kept is None else None])
                normalised = scores, activations.normalise(values, norm[0], norm[1], scores)
            if kept is not None:
                seen.append((inputs, normalised))
        outputs.append(values)
        if kept is not None:
            kept.append((network, seen))
    return torch.from_numpy(outputs[0] if arrays[0][0].ndim == 2 else np.stack(outputs))


def _backward(
    network: _Arrays, seen: list[Any], slopes: Singles, of_rows: bool, of_weights: bool
) -> tuple[Singles, list[Singles]]:
    """The slopes of the rows and of each part, as far as they are asked for."""
    outputs, of_parts = None, list[Singles]()
    for depth in reversed(range(len(network))):
        (weight, _, *norm), (inputs, normalised) = network[depth], seen[depth]
        if outputs is None:
            sums = product(np.ones((1, len(slopes)), np.float32), slopes)
        elif norm:
            sums = activations.back_through_norm(slopes, outputs, norm[0], *normalised)
        else:
            sums = activations.back_through_relu(slopes, outputs)
        if of_weights:
            # A narrow result is slow to make, and a wide one slow to turn.
            narrow = min(weight.shape) < _NARROW
            turned = len(weight) > len(weight.T) if narrow else not weight.flags.c_contiguous
            of_weight = product(inputs.T, slopes).T if turned else product(slopes.T, inputs)
            of_parts[:0] = [of_weight, *sums]
        if depth or of_rows:
            slopes, outputs = product(slopes, weight), inputs
    return slopes, of_parts


class _Layers(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, layers: Sequence[Layer], *parts: Tensor) -> Tensor:
        context.kept = []
        context.save_for_backward(rows, *parts)
        return _forward(rows, layers, context.kept)

    @staticmethod
    def backward(context: Any, of_outputs: Tensor) -> tuple[Tensor | None, ...]:
        rows, *parts = context.saved_tensors  # which raises if one has changed since
        needs_rows, _, *needs_parts = context.needs_input_grad
        by_network = of_outputs.contiguous().numpy().reshape(len(context.kept), len(rows), -1)
        found = [
            _backward(network, seen, slopes, needs_rows, any(needs_parts))
            for (network, seen), slopes in zip(context.kept, by_network, strict=True)
        ]
        of_rows, of_parts = zip(*found, strict=True)
        if of_outputs.dim() == 2:
            joined = of_parts[0]
        else:
            joined = [
                np.array([np.atleast_2d(one.T) for one in twins])
                for twins in zip(*of_parts, strict=True)
            ]
        first = torch.from_numpy(sum(of_rows[1:], of_rows[0])) if needs_rows else None
        return first, None, *(map(torch.from_numpy, joined) if joined else [None] * len(parts))
