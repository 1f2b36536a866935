"""Centralised critics for terminals. Each values every agent; the team has the mean.

Values lead with the twin, of which there may be just one. A distributional critic also gives the
deviation of the team's return.
"""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from uavmec.learn.dense import through
from uavmec.learn.settings import Matd3Settings
from uavmec.scenario.schema import EdgeScenario

_NO_RIVAL = -10.0  # far below any score
_LEAST_SPREAD = 0.01


class Contest(NamedTuple):
    """Who competes for how many admissions."""

    terminals: int
    uavs: int
    uav_admissions: int
    bs_admissions: int
    dual_link: bool

    @classmethod
    def of(cls, scenario: EdgeScenario) -> "Contest":
        terminals, uavs, bs = scenario.terminals, scenario.uavs, scenario.bs
        return cls(terminals.count, uavs.count, uavs.admissions, bs.admissions, terminals.dual_link)


class Situation(NamedTuple):
    features: Tensor  # by row and terminal
    serving: Tensor
    contest: Contest

    def members(self) -> Tensor:
        """By row, UAV and terminal."""
        uavs = torch.arange(self.contest.uavs, device=self.serving.device)
        return self.serving.unsqueeze(1) == uavs.view(1, -1, 1)


class TwinLinear(nn.Module):
    """The weights of one layer of each twin."""

    def __init__(self, twins: int, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        bound = gain * inputs**-0.5
        self.weight = nn.Parameter(torch.empty(twins, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(twins, 1, outputs).uniform_(-bound, bound))


class TwinPerceptron(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, settings: Matd3Settings) -> None:
        twins, sizes = 1 + settings.twin_critics, [inputs, *settings.critic_layers]
        layers: list[nn.Module] = []
        for before, after in pairwise(sizes):
            layers += [TwinLinear(twins, before, after), nn.ReLU()]
        super().__init__(*layers, TwinLinear(twins, sizes[-1], outputs, gain=0.1))
        self._linears = [layer for layer in self if isinstance(layer, TwinLinear)]

    def forward(self, rows: Tensor) -> Tensor:
        """By twin, row and output."""
        return through(rows, [(one.weight, one.bias) for one in self._linears])

    def held(self, rows: Tensor, twins: int) -> Tensor:
        """Of so many twins at most. The weights get no gradient."""
        layers = [(one.weight.data[:twins], one.bias.data[:twins]) for one in self._linears]
        return through(rows, layers)


def _spreads(outputs: Tensor) -> Tensor:
    """Empty if there are no outputs for it."""
    return nn.functional.softplus(outputs) + _LEAST_SPREAD if outputs.numel() else outputs


class JointCritic(nn.Module):
    """One network on all observations and scores side by side."""

    def __init__(
        self, terminals: int, features: int, settings: Matd3Settings, distributional: bool
    ) -> None:
        super().__init__()
        inputs = terminals * (features + 3)
        self.body = TwinPerceptron(inputs, terminals + distributional, settings)

    def forward(self, situation: Situation, scores: Tensor) -> tuple[Tensor, Tensor]:
        outputs, terminals = self.body(self._rows(situation, scores)), situation.contest.terminals
        return outputs[..., :terminals], _spreads(outputs[..., terminals:])

    def smooth_values(self, situation: Situation, scores: Tensor, twins: int) -> Tensor:
        outputs = self.body.held(self._rows(situation, scores), twins)
        return outputs[..., : situation.contest.terminals]

    def _rows(self, situation: Situation, scores: Tensor) -> Tensor:
        sides = (2.0 * situation.serving.unsqueeze(-1) + 1.0) / situation.contest.uavs - 1.0
        return torch.cat([situation.features, sides, scores], dim=-1).flatten(1)


class RankedCritic(nn.Module):
    """One small network shared by the agents, whatever their number and order, with top-K built in.

    Scores matter only through the admissions that they cause. So the network values each outcome
    for each agent, seeing the agent, its UAV's other bidders and everyone. The ranks pick one.
    """

    def __init__(
        self, terminals: int, features: int, settings: Matd3Settings, distributional: bool
    ) -> None:
        super().__init__()
        self.softness = settings.rank_softness
        # Outputs: the value unadmitted, and what the UAV, the BS and being in both lists add.
        self.body = TwinPerceptron(3 * features + 1, 4 + distributional, settings)

    def forward(self, situation: Situation, scores: Tensor) -> tuple[Tensor, Tensor]:
        with torch.no_grad():
            outcomes = self.outcomes(situation, scores, soft=False)
        worths = self.body(self._rows(situation))
        return (worths[..., :4] * outcomes).sum(dim=-1), _spreads(worths[..., 4:].mean(dim=2))

    def smooth_values(self, situation: Situation, scores: Tensor, twins: int) -> Tensor:
        """With the ranks smoothed, so that they have a gradient."""
        worths = self.body.held(self._rows(situation), twins)[..., :4]
        return (worths * self.outcomes(situation, scores, soft=True)).sum(dim=-1)

    def _rows(self, situation: Situation) -> Tensor:
        features, _, contest = situation
        members = situation.members().float()
        counted = torch.cat([features, torch.ones_like(features[..., :1])], dim=-1)
        rivals = (members.mT @ (members @ counted) - counted) * (contest.uavs / contest.terminals)
        everyone = features.mean(dim=1, keepdim=True).expand_as(features)
        return torch.cat([features, rivals, everyone], dim=-1)

    def outcomes(self, situation: Situation, scores: Tensor, soft: bool) -> Tensor:
        """By agent: 1, then how far it is admitted by its UAV, by the BS, and in both lists."""

        def wins(margin: Tensor) -> Tensor:
            return torch.sigmoid(margin / self.softness) if soft else (margin > 0.0).float()

        uav_scores, bs_scores = scores.unsqueeze(1).unbind(dim=-1)
        members, contest = situation.members(), situation.contest
        uav_margins = _margins(uav_scores, members, contest.uav_admissions)
        uav_margin = torch.where(members, uav_margins, _NO_RIVAL).amax(dim=1, keepdim=True)
        at_uav = wins(uav_margin)
        at_bs = wins(_margins(bs_scores, torch.ones_like(uav_margin > 0.0), contest.bs_admissions))
        in_both = at_uav * at_bs
        if not contest.dual_link:
            at_bs = (1.0 - at_uav) * wins(
                _margins(bs_scores, uav_margin <= 0.0, contest.bs_admissions)
            )
        return torch.cat([torch.ones_like(at_uav), at_uav, at_bs, in_both], dim=1).mT


def _margins(scores: Tensor, competing: Tensor, admissions: int) -> Tensor:
    """Each score less the K-th best of its competitors' along the last axis."""
    if admissions == 0:
        return scores * 0.0 + _NO_RIVAL
    field = torch.where(competing, scores, _NO_RIVAL)
    places = min(admissions, field.shape[-1]) + 1
    best = nn.functional.pad(field, (0, 1), value=_NO_RIVAL).topk(places, dim=-1).values
    last_in, first_out = best[..., -2:-1], best[..., -1:]
    return scores - torch.where(competing & (scores >= last_in), first_out, last_in)


CRITICS: dict[str, type[JointCritic | RankedCritic]] = {
    "joint": JointCritic,
    "ranked": RankedCritic,
}
