"""A fully connected layer, which is where training spends its time.

On AMD processors torch's float32 products run at half the speed of oneDNN's, which torch ships
but calls only from compiled graphs. Compiling takes longer than most runs, so it is called here.
"""

from typing import Any

import torch
from torch import Tensor, nn

_LARGE = 300_000  # multiplications. Below this, oneDNN's call costs more than it saves
_HAS_ONEDNN = torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]


def dense(rows: Tensor, weight: Tensor, bias: Tensor, relu: bool = False) -> Tensor:
    """As `nn.functional.linear`, and then a ReLU if asked for."""
    plain = torch.compiler.is_exporting() or not (_HAS_ONEDNN and rows.is_cpu)
    if plain or rows.dtype != torch.float32 or rows.numel() * len(weight) < _LARGE:
        outputs = nn.functional.linear(rows, weight, bias)
        return outputs.relu() if relu else outputs
    if not torch.is_grad_enabled():
        return _product(rows, weight, bias, relu)
    result: Tensor = _Dense.apply(rows, weight, bias, relu)  # type: ignore[no-untyped-call]
    return result


def _product(
    rows: Tensor, weight: Tensor, bias: Tensor | None = None, relu: bool = False
) -> Tensor:
    """It copies `rows` that are transposed, but not such a `weight`."""
    activation = "relu" if relu else "none"
    product: Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, activation, [], "")
    return product


class _Dense(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, weight: Tensor, bias: Tensor, relu: bool) -> Tensor:
        outputs = _product(rows, weight, bias, relu)
        context.save_for_backward(rows, weight, outputs if relu else None)
        return outputs

    @staticmethod
    def backward(context: Any, slope: Tensor) -> tuple[Tensor | None, ...]:
        rows, weight, outputs = context.saved_tensors
        if outputs is not None:
            slope = torch.ops.aten.threshold_backward(slope, outputs, 0.0)
        of_rows = _product(slope, weight.T) if context.needs_input_grad[0] else None
        if not any(context.needs_input_grad[1:]):
            return of_rows, None, None, None
        rows, slope = rows.flatten(0, -2), slope.flatten(0, -2)
        # Whichever copies less. A gradient must in the end lie as its weight does.
        by_rows = rows.shape[1] < slope.shape[1] or not weight.is_contiguous()
        of_weight = _product(rows.T, slope.T).T if by_rows else _product(slope.T, rows.T)
        return of_rows, of_weight, slope.sum(dim=0), None
