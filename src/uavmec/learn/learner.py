"""What the training loop asks of a learner, and what off-policy actor-critics share."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn

from uavmec.arrays import Floats
from uavmec.learn.replay import Batch, Replay
from uavmec.learn.settings import LearnerSettings
from uavmec.policy.bundle import Role
from uavmec.policy.inference import columns_of

Network = TypeVar("Network", bound=nn.Module)
_WARM_UP_BATCHES = 4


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


class Learner(ABC):
    """`progress` runs from 0 to 1 over the training budget."""

    role: Role
    outputs: tuple[str, ...]
    choices: tuple[int, ...] | None = None
    converged = False

    def __init__(
        self,
        settings: LearnerSettings,
        device: torch.device,
        fields: Sequence[str],
        inputs: Sequence[str],
        agents_per_transition: int = 1,
    ) -> None:
        self.settings, self.device, self.inputs = settings, device, tuple(inputs)
        self.replay = Replay(max(settings.replay // agents_per_transition, 1), device)
        self._columns = columns_of(inputs, fields)
        self.updates = 0
        self.statistics: dict[str, Tensor] = {}
        self._updates_due = 0.0

    @abstractmethod
    def deployed(self) -> nn.Module:
        """The actor as it is exported: from raw `inputs` to `outputs`."""

    @abstractmethod
    def explore(self, world: Any, progress: float) -> Any:
        """The agents' actions for the coming slot, or None if it is not their turn."""

    @abstractmethod
    def record(self, world: Any) -> bool:
        """Take note of the slot that just ran. True if that completed a transition."""

    @abstractmethod
    def update(self, batch: Batch, progress: float) -> None: ...

    @abstractmethod
    def imitate(self, fields: Floats, actions: Any) -> None:
        """One supervised step towards a rule's actions, for a warm start."""

    def learn(self, world: Any, progress: float) -> None:
        settings = self.settings
        enough = min(_WARM_UP_BATCHES * settings.batch, self.replay.capacity)
        if self.record(world) and len(self.replay) >= enough:
            self._updates_due += settings.updates_per_step
        while self._updates_due >= 1.0 and not self.converged:
            self._updates_due -= 1.0
            self.updates += 1
            self.update(self.replay.sample(settings.batch), progress)

    def rate_fraction(self, progress: float) -> float:
        return 1.0 - progress * (1.0 - self.settings.final_rate_fraction)

    def inputs_of(self, fields: Floats) -> Floats:
        return fields[..., self._columns]

    def tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)
