"""Plain networks, and what it takes to train one."""

import copy
from itertools import pairwise
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn

Network = TypeVar("Network", bound=nn.Module)


def perceptron(sizes: list[int], layer_norm: bool = False) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in pairwise(sizes[:-1]):
        layers += [nn.Linear(before, after), *[nn.LayerNorm(after)] * layer_norm, nn.ReLU()]
    last = nn.Linear(sizes[-2], sizes[-1])
    last.weight.data *= 0.1  # start undecided
    last.bias.data *= 0.0
    return nn.Sequential(*layers, last)


class Trained(Generic[Network]):
    """A network with its optimiser and its slow target copy."""

    def __init__(self, network: Network, rate: float, device: torch.device) -> None:
        self.online = network.to(device)
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self._rate = rate
        self._weights: list[Tensor] = list(self.online.parameters())
        self._target_weights: list[Tensor] = list(self.target.parameters())
        self._optimiser = torch.optim.Adam(self._weights, rate, fused=True)

    def descend(self, loss: Tensor, rate_fraction: float) -> Tensor:
        """One step. Returns the gradient's norm before clipping."""
        gradients = list(torch.autograd.grad(loss, self._weights))
        norm: Tensor = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients)))
        torch._foreach_mul_(gradients, (10.0 / (norm + 1e-6)).clamp(max=1.0))
        for weight, gradient in zip(self._weights, gradients, strict=True):
            weight.grad = gradient.contiguous()
        self._optimiser.param_groups[0]["lr"] = self._rate * rate_fraction
        self._optimiser.step()
        return norm

    @torch.no_grad()
    def blend_target(self, mix: float) -> None:
        """H47."""
        torch._foreach_lerp_(self._target_weights, self._weights, mix)

    def state(self) -> dict[str, Any]:
        moments = self._optimiser.state_dict()["state"]
        return {
            "online": dict(self.online.state_dict()),
            "target": dict(self.target.state_dict()),
            "moments": [moments[index] for index in range(len(moments))],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.online.load_state_dict(state["online"])
        self.target.load_state_dict(state["target"])
        moments = dict(enumerate(state["moments"]))
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
