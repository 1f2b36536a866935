"""`matd3-any`: one terminal policy for fields of any size and load.

MATD3 with the ranked critic shapes it first. That critic looks some ten slots ahead, and within
them work put off looks like power saved, which costs a few percent where power is most of the cost.
So whole episodes then correct it: each is played twice, with opposite nudges to the actor's
weights, and the weights move towards the cheaper side.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from uavmec.arrays import Floats
from uavmec.learn.matd3 import Matd3
from uavmec.learn.networks import Trained
from uavmec.learn.pairing import paired_gaps
from uavmec.learn.scaling import WeightScaling
from uavmec.learn.score_networks import AnchoredActor
from uavmec.learn.settings import Matd3Settings
from uavmec.learn.variants import Variants
from uavmec.scenario.schema import EdgeScenario
from uavmec.worlds.access import AccessWorld
from uavmec.worlds.figures import edge_cost

_AVERAGING = 0.05  # the deployed actor follows the weights slowly, which evens out their noise


class _Probe(NamedTuple):
    """A batch of episodes under way. The second half repeats the first with opposite nudges."""

    nudges: list[Tensor]  # by weight, each led by the episode
    costs: Tensor


def paired_slope(nudges: Tensor, costs: Tensor) -> Tensor:
    """The direction in which the cost rises."""
    gaps = paired_gaps(costs)
    return torch.einsum("e,e...->...", gaps.to(nudges), nudges[: len(gaps)]) / len(gaps)


class AnySize(Matd3):
    twin_episodes = True
    scaling_type = WeightScaling

    def __init__(
        self,
        scenario: EdgeScenario,
        variants: Variants,
        settings: Matd3Settings,
        device: torch.device,
    ) -> None:
        super().__init__(scenario, variants, settings, device)
        self.probed = Trained(self.actor.online, settings.probe_rate, device)
        self._probes: dict[int, _Probe] = {}
        self._run_progress = 0.0

    def make_actor(self, terminals: int, sizes: list[int]) -> nn.Module:
        return AnchoredActor(sizes)

    @torch.no_grad()
    def explore(self, world: AccessWorld, progress: float) -> Floats:
        self._run_progress = progress
        if world.slot == 0 and self.updates >= self.settings.critic_updates:
            self._probes[self.lane] = self._new_probe(len(world.terminal_fields))
        if self.lane not in self._probes:
            return super().explore(world, progress)
        nudges = self._probes[self.lane].nudges
        outputs: Tensor = self.actor.online(self.features(world.terminal_fields), nudges)
        return (0.5 + 0.5 * torch.tanh(outputs)).cpu().numpy()

    def record(self, world: AccessWorld) -> bool:
        if self.lane not in self._probes:
            return super().record(world)
        probe, terms = self._probes[self.lane], world.state.terms
        costs = edge_cost(world.scenario, terms["backlog_mb"], terms["energy_j"])
        probe.costs.add_(torch.from_numpy(costs.sum(axis=1)))
        if world.slot == world.scenario.episode_slots:
            self._follow(probe)
        return False

    def update_once(self, progress: float) -> None:
        super().update_once(min((self.updates + 1) / self.settings.critic_updates, 1.0))

    def state(self) -> dict[str, Any]:
        probes = [[lane, *probe] for lane, probe in self._probes.items()]
        return super().state() | {"probes": probes}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._probes = {
            lane: _Probe([one.to(self.device) for one in nudges], costs)
            for lane, nudges, costs in state["probes"]
        }

    def _new_probe(self, episodes: int) -> _Probe:
        halves = [
            self.settings.probe_noise * self.normal_like(weight.expand(episodes // 2, -1, -1))
            for weight in self.actor.online.parameters()
        ]
        costs = torch.zeros(episodes, dtype=torch.float64)
        return _Probe([torch.cat([half, -half]) for half in halves], costs)

    def _follow(self, probe: _Probe) -> None:
        pairs = zip(self.actor.online.parameters(), probe.nudges, strict=True)
        rise = torch.stack(
            [(weight * paired_slope(nudges, probe.costs)).sum() for weight, nudges in pairs]
        )
        self.probed.descend(rise.sum(), self.rate_fraction(self._run_progress))
        self.actor.blend_target(_AVERAGING)
