"""What the ground controller and its trainer hand each other."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, NamedTuple

from uavmec.scenario.schema import EdgeScenario

if TYPE_CHECKING:
    from uavmec.worlds.hindsight import Transitions

TRAINER = "the trainer"  # in the history
CANDIDATE = "candidate"  # the bundle in the ground's folder, of the last one that was not tried


class Lesson(NamedTuple):
    scenario: EdgeScenario
    package: bytes  # of the stable terminal actor
    flight: bytes | str  # the stable UAV actor's package or rule, if UAVs fly
    transitions: "Transitions"
    steps: int
    seed: int


class Proposal(NamedTuple):
    package: bytes
    gain: float  # the part of the cost that it saves, on slots that it was not tuned on


Trainer = Callable[[Lesson], Future[Proposal]]
