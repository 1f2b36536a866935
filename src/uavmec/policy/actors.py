"""What a policy is to the worlds and the nodes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from uavmec.arrays import Floats, Ints


@dataclass(frozen=True)
class Actor:
    """Maps rows of fields to rows of actions, as `physics.layout` names them."""

    version: str
    act: Callable[[Floats], Floats | Ints]
    graph: Callable[[Floats], Floats] | None = None  # a bundle's outputs as they come, unmended
    choices: tuple[int, ...] | None = None  # of each of those, where they are indices


@dataclass(frozen=True)
class Policy:
    """An actor for each kind of agent in a scenario. Fields may have any leading axes."""

    terminal: Actor | None = None
    uav: Actor | None = None

    def score(self, fields: Floats) -> Floats:
        return _apply(self.terminal, fields).astype(np.float64, copy=False)

    def steer(self, fields: Floats) -> Ints:
        return _apply(self.uav, fields).astype(np.int64, copy=False)


def _apply(actor: Actor | None, fields: Floats) -> Floats | Ints:
    if actor is None:
        raise ValueError("the policy has no actor for this kind of agent")
    return actor.act(fields.reshape(-1, fields.shape[-1])).reshape(*fields.shape[:-1], -1)
