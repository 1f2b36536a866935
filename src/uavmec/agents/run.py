"""What all the nodes of a run agree on."""

from dataclasses import dataclass
from functools import cached_property

from uavmec.physics.draws import episode_key
from uavmec.scenario.roster import GROUND, Roster
from uavmec.scenario.schema import Scenario


@dataclass(frozen=True)
class Run:
    scenario: Scenario
    seed: int
    slots: int  # 0 for no end

    @cached_property
    def roster(self) -> Roster:
        return Roster(self.scenario)

    @cached_property
    def episode(self) -> int:
        """The key of the simulator's first episode."""
        return episode_key(self.seed, 0)

    def is_down(self, name: str, slot: int) -> bool:
        """By the scenario's script. The ground is back for the last slot, to sum the run up."""
        if not self.scenario.failures or (0 < self.slots <= slot + 1 and name == GROUND):
            return False
        slot = min(slot, self.slots - 1) if self.slots else slot
        return any(name in spell.nodes and spell.has(slot) for spell in self.scenario.failures)
