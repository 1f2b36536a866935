"""What a training run is asked to do. It can be made and compared without torch."""

import math
from dataclasses import dataclass
from typing import Any

from uavmec.errors import UserError
from uavmec.learn.settings import Settings
from uavmec.learn.variants import Variants, varied_sizes
from uavmec.scenario.schema import Scenario

CHECKPOINT = "checkpoint.safetensors"  # in the folder of a run that is not finished


@dataclass(frozen=True)
class Budget:
    seconds: float = math.inf
    steps: float = math.inf

    def progress(self, seconds: float, steps: int) -> float:
        return min(max(seconds / self.seconds, steps / self.steps), 1.0)


@dataclass(frozen=True)
class Job:
    scenario: Scenario
    settings: Settings
    seed: int
    budget: Budget
    device: str = "auto"
    command: str = ""
    variants: tuple[Scenario, ...] = ()  # to train on in the scenario's place

    def trained_on(self) -> Variants:
        scenarios, own = list(self.variants or [self.scenario]), self.settings.matd3
        if self.scenario.kind != "fleet" and own.vary_sizes:
            scenarios = list(dict.fromkeys(one for base in scenarios for one in varied_sizes(base)))
        counts = {one.terminals.count for one in (self.scenario, *scenarios) if one.kind != "fleet"}
        if len(counts) > 1 and (own.critic == "joint" or own.actor == "central"):
            raise UserError(
                "a joint critic or a central actor, as in td3, fits one terminals.count only; "
                "train it for each count"
            )
        return Variants(scenarios)

    def identity(self) -> dict[str, Any]:
        """All that shapes the result, as JSON values."""
        limits = {name: limit for name, limit in vars(self.budget).items() if limit < math.inf}
        return {
            "scenario": self.scenario.model_dump(mode="json"),
            "settings": self.settings.model_dump(mode="json", exclude={"checkpoint_s"}),
            "seed": self.seed,
            "budget": {"seconds": None, "steps": None} | limits,
            "variants": [variant.model_dump(mode="json") for variant in self.variants],
        }
