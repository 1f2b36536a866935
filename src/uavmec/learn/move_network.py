"""The network of a UAV's actor and critic: a number for every move, and one for every destination.

Moves are numbered heading · distances + distance.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from uavmec.learn.learner import perceptron
from uavmec.learn.scaling import UavScaling
from uavmec.physics import layout
from uavmec.scenario import derived
from uavmec.scenario.schema import FlyingScenario


class View(NamedTuple):
    features: Tensor
    effects: Tensor  # by row, effect and move
    ruled_out: Tensor  # 1 for a move that needs no trying


class Lookahead(nn.Module):
    """Scales the inputs, and works out from them what each move would do.

    A plain network learns the edge of a GBS's reach and the gap beside a neighbour so roughly
    that its UAVs get stuck behind each other.
    """

    lengths: Tensor
    directions: Tensor
    repeats: Tensor

    def __init__(self, scenario: FlyingScenario, inputs: Sequence[str]) -> None:
        super().__init__()
        self.scaling = UavScaling(scenario, inputs)
        airspace = derived.airspace(scenario)
        self.move_m = airspace.max_move_m
        # Lengths are in longest moves from here on.
        self.reach = derived.backhaul(scenario).gbs_reach_m / self.move_m
        self.height = airspace.height_m / self.move_m
        self.separation = airspace.separation_m / self.move_m
        angles = torch.arange(airspace.headings) * (2.0 * math.pi / airspace.headings)
        angles = angles.repeat_interleave(airspace.distances)
        lengths = torch.linspace(0.0, 1.0, airspace.distances).repeat(airspace.headings)
        self.register_buffer("lengths", lengths)
        self.register_buffer("directions", torch.stack([angles.cos(), angles.sin()]))
        self.register_buffer("repeats", ((lengths == 0.0) & (angles > 0.0)).float())
        self.sees_around = "gbs_range_m" in inputs
        self.goals = [
            inputs.index(name) for name in ("demand_east_m", "longest_east_m") if name in inputs
        ]
        self.effect_count = 2 + (3 + len(self.goals) if self.sees_around else 0)

    def forward(self, fields: Tensor) -> View:
        nothing = 0.0 * fields[:, :1]
        effects = [nothing + self.lengths * direction for direction in self.directions]
        ruled_out = nothing + self.repeats
        if self.sees_around:
            gbs_range = fields[:, layout.GBS_RANGE : layout.GBS_RANGE + 1]
            now, then = self._squared_ranges(self._offset(fields, layout.GBS_EAST) * gbs_range)
            effects += [
                (then <= self.reach**2).float() - (now <= self.reach**2).float(),
                self._approach(now.clamp(min=self.reach**2), then.clamp(min=self.reach**2)),
            ]
            goals = [self._squared_ranges(self._offset(fields, column)) for column in self.goals]
            for before, after in ((now, then), *goals):
                effects.append(self._approach(before + self.height**2, after + self.height**2))
            ruled_out = torch.maximum(
                ruled_out, self._blocked(self._offset(fields, layout.NEIGHBOUR_EAST))
            )
        return View(self.scaling(fields), torch.stack(effects, dim=1), ruled_out)

    def _offset(self, fields: Tensor, column: int) -> Tensor:
        return fields[:, column : column + 2] / self.move_m

    def _squared_ranges(self, offset: Tensor) -> tuple[Tensor, Tensor]:
        now = (offset * offset).sum(dim=1, keepdim=True)
        return now, now + self.lengths * (self.lengths - 2.0 * offset @ self.directions)

    @staticmethod
    def _approach(now: Tensor, then: Tensor) -> Tensor:
        return now.sqrt() - then.sqrt()

    def _blocked(self, neighbour: Tensor) -> Tensor:
        along = neighbour @ self.directions
        nearest = torch.minimum(along, self.lengths)
        gap = (neighbour * neighbour).sum(dim=1, keepdim=True) + nearest * (nearest - 2.0 * along)
        return ((nearest > 0.0) & (gap < self.separation**2)).float()


class MoveNetwork(nn.Module):
    """It weighs each effect of a move by the situation, and adds a term for the move's distance."""

    def __init__(self, lookahead: Lookahead, sizes: Sequence[int], layers: Sequence[int]) -> None:
        super().__init__()
        self.headings = sizes[0]
        self.parts = [1, sizes[1], sizes[2], lookahead.effect_count]
        self.body = perceptron([lookahead.scaling.size, *layers, sum(self.parts)])

    def forward(self, view: View) -> tuple[Tensor, Tensor]:
        level, distances, destinations, weights = self.body(view.features).split(self.parts, dim=-1)
        effects = (weights.unsqueeze(1) @ view.effects).squeeze(1)
        return (level + distances).repeat(1, self.headings) + effects, destinations
