"""What the training loop asks of a learner, and what off-policy learners share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from uavmec.arrays import Floats
from uavmec.learn.cuda_graphs import Repeater, Scalar, afterwards, from_host, number_from_host
from uavmec.learn.networks import Trained
from uavmec.learn.replay import Batch, Replay
from uavmec.learn.settings import LearnerSettings
from uavmec.learn.variants import Variants
from uavmec.policy.bundle import Role
from uavmec.policy.inference import columns_of

_WARM_UP_BATCHES = 4
_LEVEL_MIX = 0.005


class Learner(ABC):
    """`progress` runs from 0 to 1 over the training budget.

    Random numbers are drawn on the CPU, so that their stream carries over to another device.
    """

    role: Role
    outputs: tuple[str, ...]
    choices: tuple[int, ...] | None = None
    joint_agents: int | None = None  # how many rows the actor needs together, if it is central
    converged = False
    twin_episodes = False  # whether the second half of a world's episodes repeats the first
    lane = variant = 0  # the world that is being explored, and its scenario

    def __init__(
        self,
        variants: Variants,
        settings: LearnerSettings,
        device: torch.device,
        fields: Sequence[str],
        inputs: Sequence[str],
    ) -> None:
        self.variants, self.settings, self.device = variants, settings, device
        self.inputs, self._columns = tuple(inputs), columns_of(inputs, fields)
        shapes = [self.transition_shape(scenario) for scenario in variants.scenarios]
        self._replays = {
            shape: Replay(settings.replay // len(set(shapes)), shape[0], device) for shape in shapes
        }
        self._shapes = shapes
        self.batch_shape = shapes[0]  # of the batch that is being learned from
        self.repeater = Repeater(device)
        self.updates, self.progress = 0, 0.0
        self._updates_due = 0.0
        self._reward_level: Tensor | None = None
        self._noted: dict[str, tuple[Tensor | float, int]] = {}

    @abstractmethod
    def transition_shape(self, scenario: Any) -> tuple[int, *tuple[Hashable, ...]]:
        """The agents in a row of the replay, and whatever else the rows of a batch must share."""

    @abstractmethod
    def deployed(self, scenario: Any) -> nn.Module:
        """The actor as it is exported for a scenario: from raw `inputs` to `outputs`."""

    @abstractmethod
    def explore(self, world: Any, progress: float) -> Any:
        """The agents' actions for the coming slot, or None if it is not their turn."""

    @abstractmethod
    def record(self, world: Any) -> bool:
        """Take note of the slot that just ran. True if that completed a transition."""

    @abstractmethod
    def update(self, batch: Batch) -> None:
        """A GPU repeats it without its Python, so it keeps to the rules of `cuda_graphs`."""

    @abstractmethod
    def imitate(self, fields: Floats, actions: Any) -> None:
        """One supervised step towards a rule's actions, for a warm start."""

    @property
    def replay(self) -> Replay:
        return self._replays[self._shapes[self.variant]]

    def learn(self, world: Any, progress: float, share: float = 1.0) -> None:
        """`share` is the part of a step that this world makes up."""
        settings = self.settings
        enough = min(_WARM_UP_BATCHES * self.batch_rows(self.replay), self.replay.capacity)
        if self.record(world) and len(self.replay) >= enough:
            self._updates_due += share * settings.updates_per_step
        while self._updates_due >= 1.0 and not self.converged:
            self._updates_due -= 1.0
            self.update_once(progress)

    def update_once(self, progress: float) -> None:
        self.updates, self.progress = self.updates + 1, progress
        filled = [shape for shape, replay in self._replays.items() if len(replay)]
        self.batch_shape = filled[int(torch.randint(len(filled), ())) if len(filled) > 1 else 0]
        replay = self._replays[self.batch_shape]
        self.repeater.run(
            (self.batch_shape, self.actor_is_due),
            lambda: self.update(replay.sample(self.batch_rows(replay))),
        )

    @property
    def actor_is_due(self) -> bool:
        return True

    def scheduled(self, value_at: Callable[[float], float]) -> Scalar:
        """At the run's progress."""
        return number_from_host(lambda: value_at(self.progress), self.device)

    def batch_rows(self, replay: Replay) -> int:
        return self.settings.batch

    def centred(self, rewards: Tensor, variant: Tensor, quantile: float | None = None) -> Tensor:
        """Less a level: a constant changes no policy, and keeps values small.

        With one variant it is the first batch's. Several each follow their own running mean, since
        the gaps between them would drown what an action is worth.
        """
        count = len(self.variants.scenarios)
        if count == 1:
            if self._reward_level is None:
                self._reward_level = rewards.quantile(quantile) if quantile else rewards.mean()
            return rewards - self._reward_level
        if self._reward_level is None:
            self._reward_level = torch.zeros(2, count, device=self.device)
        members = torch.eye(count, device=self.device)[variant]
        means = rewards.reshape(len(variant), -1).mean(dim=1)
        sums = torch.stack([means @ members, members.sum(dim=0)])
        totals, rows = self._reward_level.lerp_(sums, _LEVEL_MIX)
        levels: Tensor = (totals / rows)[variant]
        return rewards - levels.reshape(-1, *[1] * (rewards.dim() - 1))

    def note(self, **values: Tensor) -> None:
        for name, value in values.items():
            afterwards(partial(self._add_note, name, value.detach()))

    def _add_note(self, name: str, value: Tensor) -> None:
        total, count = self._noted.get(name, (0.0, 0))
        self._noted[name] = total + value, count + 1

    def take_statistics(self) -> dict[str, float]:
        """The means of what was noted since the last call."""
        means = {name: float(total) / count for name, (total, count) in self._noted.items()}
        self._noted = {}
        return {"updates": float(self.updates), **means}

    def networks(self) -> dict[str, Trained[Any]]:
        return {name: part for name, part in vars(self).items() if isinstance(part, Trained)}

    def state(self) -> dict[str, Any]:
        return {
            "networks": {name: part.state() for name, part in self.networks().items()},
            "replays": [replay.state() for replay in self._replays.values()],
            "counts": [self.updates, self._updates_due, self.converged],
            "reward_level": self._reward_level,
            "noted": {name: list(entry) for name, entry in self._noted.items()},
        }

    def restore(self, state: dict[str, Any]) -> None:
        for name, part in self.networks().items():
            part.restore(state["networks"][name])
        for replay, saved in zip(self._replays.values(), state["replays"], strict=True):
            replay.restore(saved)
        self.updates, self._updates_due, self.converged = state["counts"]
        level = state["reward_level"]
        self._reward_level = None if level is None else level.to(self.device)
        self._noted = {
            name: (total.to(self.device), count) for name, (total, count) in state["noted"].items()
        }

    def rate_fraction(self, progress: float) -> float:
        return 1.0 - progress * (1.0 - self.settings.final_rate_fraction)

    def inputs_of(self, fields: Floats) -> Floats:
        return fields[..., self._columns]

    def tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)

    def normal_like(self, values: Tensor) -> Tensor:
        return from_host(partial(torch.randn, values.shape), self.device)
