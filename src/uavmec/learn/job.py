"""What a training run is asked to do. It can be made and compared without torch."""

import math
from dataclasses import dataclass
from typing import Any

from uavmec.learn.settings import Settings
from uavmec.learn.variants import varied_sizes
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

    def trained_on(self) -> list[Scenario]:
        if self.scenario.kind != "fleet" and self.settings.matd3.vary_sizes:
            varied = (
                one for base in self.variants or [self.scenario] for one in varied_sizes(base)
            )
            return list(dict.fromkeys(varied))
        return list(self.variants or [self.scenario])

    def identity(self) -> dict[str, Any]:
        """All that shapes the result, as JSON values."""
        limits = {name: limit for name, limit in vars(self.budget).items() if limit < math.inf}
        return {
            "scenario": self.scenario.model_dump(mode="json"),
            "settings": self.settings.model_dump(mode="json"),
            "seed": self.seed,
            "budget": {"seconds": None, "steps": None} | limits,
            "variants": [variant.model_dump(mode="json") for variant in self.variants],
        }
