"""What every world offers to policies and learners."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uavmec.arrays import Floats, Ints
from uavmec.scenario.schema import Scenario


class World(ABC):
    """A batch of episodes in step. Arrays lead with the episode, and are reused by `step`."""

    scenario: Scenario
    slot: int
    # What the agents know as the slot begins, or None for a kind that does not act in it.
    terminal_fields: Floats | None = None
    uav_fields: Floats | None = None

    @abstractmethod
    def reset(self, seed: int, episodes: Sequence[int]) -> None: ...

    @abstractmethod
    def step(self, scores: Floats | None, uav_actions: Ints | None) -> None:
        """Run one slot, given the action of each kind that has fields."""

    @abstractmethod
    def slot_terms(self) -> Floats:
        """The last slot's `Terms` by episode, as columns."""

    @abstractmethod
    def arrays(self) -> list[NDArray[Any]]:
        """All that changes between `reset` and a later slot."""

    def resume(self, slot: int, contents: Sequence[NDArray[np.uint8]]) -> None:
        """After `reset`, go to the slot at which `arrays` held these bytes."""
        for array, content in zip(self.arrays(), contents, strict=True):
            array.view(np.uint8)[...] = content
        self.slot = slot

    def queued_mb(self) -> float:
        return 0.0


def checked_scores(scores: Floats | None, shape: tuple[int, ...]) -> Floats:
    """Compiled code checks no bounds, so shapes and indices are checked before it runs."""
    if scores is None or scores.shape != shape:
        raise ValueError(f"terminal scores must have the shape {shape}")
    return np.ascontiguousarray(scores, dtype=np.float64)


def checked_actions(actions: Ints | None, shape: tuple[int, ...], sizes: Sequence[int]) -> Ints:
    if actions is None or actions.shape != shape or not np.all((actions >= 0) & (actions < sizes)):
        raise ValueError(f"UAV actions must have the shape {shape}, and lie below {tuple(sizes)}")
    return np.ascontiguousarray(actions, dtype=np.int64)
