"""Centralised twin critics for terminals. Each values every agent; the team has the mean."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from uavmec.learn.settings import Matd3Settings
from uavmec.scenario.schema import EdgeScenario

_NO_RIVAL = -10.0  # far below any score


class TwinLinear(nn.Module):
    """Two independent layers in one product. Rows are (twin, row, feature)."""

    def __init__(self, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        bound = gain * inputs**-0.5
        self.weight = nn.Parameter(torch.empty(2, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(2, 1, outputs).uniform_(-bound, bound))

    def forward(self, rows: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, rows.expand(2, -1, -1), self.weight)


def _twin_perceptron(sizes: list[int]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in pairwise(sizes[:-1]):
        layers += [TwinLinear(before, after), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, TwinLinear(sizes[-2], sizes[-1], gain=0.1))


class JointCritic(nn.Module):
    """One network on all observations and scores side by side."""

    def __init__(self, scenario: EdgeScenario, features: int, settings: Matd3Settings) -> None:
        super().__init__()
        count = scenario.terminals.count
        self.body = _twin_perceptron([count * (features + 2), *settings.critic_layers, count])

    def forward(self, features: Tensor, serving: Tensor, scores: Tensor) -> Tensor:
        values: Tensor = self.body(torch.cat([features, scores], dim=-1).flatten(1))
        return values

    def actor_value(self, features: Tensor, serving: Tensor, scores: Tensor) -> Tensor:
        return self.forward(features, serving, scores)[0]


class RankedCritic(nn.Module):
    """One small network shared by the agents, with top-K built in.

    Scores matter only through the admissions that they cause. So the network values each outcome
    for each agent, seeing the agent, its UAV's other bidders and everyone. The ranks pick one.
    """

    def __init__(self, scenario: EdgeScenario, features: int, settings: Matd3Settings) -> None:
        super().__init__()
        self.uavs = scenario.uavs.count
        self.uav_admissions, self.bs_admissions = scenario.uavs.admissions, scenario.bs.admissions
        self.dual_link = scenario.terminals.dual_link
        self.softness = settings.rank_softness
        self.per_rival = self.uavs / scenario.terminals.count
        # Outputs: the value unadmitted, and what the UAV, the BS and being in both lists add.
        self.body = _twin_perceptron([3 * features + 1, *settings.critic_layers, 4])

    def forward(self, features: Tensor, serving: Tensor, scores: Tensor) -> Tensor:
        with torch.no_grad():
            outcomes = self.outcomes(serving, scores, soft=False)
        return (self._worths(features, serving) * outcomes).sum(dim=-1)

    def actor_value(self, features: Tensor, serving: Tensor, scores: Tensor) -> Tensor:
        """The first twin's values, with the ranks smoothed so that they have a gradient."""
        with torch.no_grad():
            worths = self._worths(features, serving)[0]
        return (worths * self.outcomes(serving, scores, soft=True)).sum(dim=-1)

    def _members(self, serving: Tensor) -> Tensor:
        return serving.unsqueeze(1) == torch.arange(self.uavs, device=serving.device).view(1, -1, 1)

    def _worths(self, features: Tensor, serving: Tensor) -> Tensor:
        members = self._members(serving).float()
        counted = torch.cat([features, torch.ones_like(features[..., :1])], dim=-1)
        rivals = (members.mT @ (members @ counted) - counted) * self.per_rival
        everyone = features.mean(dim=1, keepdim=True).expand_as(features)
        rows = torch.cat([features, rivals, everyone], dim=-1).flatten(0, 1)
        worths: Tensor = self.body(rows).unflatten(1, serving.shape)
        return worths

    def outcomes(self, serving: Tensor, scores: Tensor, soft: bool) -> Tensor:
        """By agent: 1, then how far it is admitted by its UAV, by the BS, and in both lists."""

        def wins(margin: Tensor) -> Tensor:
            return torch.sigmoid(margin / self.softness) if soft else (margin > 0.0).float()

        uav_scores, bs_scores = scores.unsqueeze(1).unbind(dim=-1)
        members = self._members(serving)
        uav_margins = _margins(uav_scores, members, self.uav_admissions)
        uav_margin = torch.where(members, uav_margins, _NO_RIVAL).amax(dim=1, keepdim=True)
        at_uav = wins(uav_margin)
        at_bs = wins(_margins(bs_scores, torch.ones_like(uav_margin > 0.0), self.bs_admissions))
        in_both = at_uav * at_bs
        if not self.dual_link:
            at_bs = (1.0 - at_uav) * wins(
                _margins(bs_scores, uav_margin <= 0.0, self.bs_admissions)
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
