"""Plain networks, and what it takes to train one."""

import copy
from itertools import pairwise
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn

from uavmec.learn.cuda_graphs import Scalar
from uavmec.learn.dense import Layer, through

Network = TypeVar("Network", bound=nn.Module)
_LONGEST_GRADIENT = 10.0
_ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.0}
_ADAM |= {"amsgrad": False, "maximize": False}


class _Perceptron(nn.Sequential):
    def forward(self, rows: Tensor) -> Tensor:
        layers: list[Layer] = []
        for part in self:
            if isinstance(part, nn.Linear):
                layers.append((part.weight, part.bias))
            elif isinstance(part, nn.LayerNorm):
                layers[-1] += (part.weight, part.bias)
        return through(rows, layers)


def perceptron(sizes: list[int], layer_norm: bool = False) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in pairwise(sizes[:-1]):
        layers += [nn.Linear(before, after), *[nn.LayerNorm(after)] * layer_norm, nn.ReLU(True)]
    last = nn.Linear(sizes[-2], sizes[-1])
    last.weight.data *= 0.1  # start undecided
    last.bias.data *= 0.0
    return _Perceptron(*layers, last)


class Trained(Generic[Network]):
    """A network with its optimiser and its slow target copy."""

    def __init__(self, network: Network, rate: float, device: torch.device) -> None:
        self.online = network.to(device)
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self._rate = rate
        self._weights: list[Tensor] = list(self.online.parameters())
        self._target_weights: list[Tensor] = list(self.target.parameters())
        # Adam's, by name and weight. torch's own optimiser takes twice as long round its kernel.
        self._steps = torch.zeros(len(self._weights), device=device)
        self._moments = {"step": [*self._steps]} | {
            name: [torch.zeros_like(weight) for weight in self._weights]
            for name in ("exp_avg", "exp_avg_sq")
        }

    def descend(self, loss: Tensor, rate_fraction: Scalar) -> Tensor:
        """One step of Adam. Returns the gradient's norm before clipping."""
        gradients = [one.contiguous() for one in torch.autograd.grad(loss, self._weights)]
        norm: Tensor = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients)))
        steps, means, squares = self._moments.values()
        with torch.no_grad():
            self._steps.add_(1)
            torch._fused_adam_(
                *(self._weights, gradients, means, squares, [], steps),
                lr=self._rate * rate_fraction,
                grad_scale=(norm / _LONGEST_GRADIENT).clamp(min=1.0),
                **_ADAM,
            )
        return norm

    @torch.no_grad()
    def blend_target(self, mix: float) -> None:
        """H47."""
        torch._foreach_lerp_(self._target_weights, self._weights, mix)

    def state(self) -> dict[str, Any]:
        by_weight = zip(*self._moments.values(), strict=True)
        return {
            "online": dict(self.online.state_dict()),
            "target": dict(self.target.state_dict()),
            "moments": [dict(zip(self._moments, one, strict=True)) for one in by_weight],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.online.load_state_dict(state["online"])
        self.target.load_state_dict(state["target"])
        for index, saved in enumerate(state["moments"]):
            for name, moments in self._moments.items():
                moments[index].copy_(saved[name])
