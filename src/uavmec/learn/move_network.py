"""The network of a UAV's actor and critic: a number for every move, and one for every destination.

Moves are numbered heading · distances + distance.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from uavmec.learn.networks import perceptron
from uavmec.learn.scaling import UavScaling
from uavmec.physics import layout
from uavmec.scenario import derived
from uavmec.scenario.schema import FlyingScenario


class View(NamedTuple):
    features: Tensor
    effects: Tensor  # by row, effect and move
    ruled_out: Tensor  # 1 for a move that needs no trying


def geometry(scenario: FlyingScenario) -> list[float]:
    """The longest move in metres; then a GBS's reach, the height and the separation in moves."""
    airspace = derived.airspace(scenario)
    lengths_m = derived.backhaul(scenario).gbs_reach_m, airspace.height_m, airspace.separation_m
    return [airspace.max_move_m, *(length_m / airspace.max_move_m for length_m in lengths_m)]


class Lookahead(nn.Module):
    """Scales the inputs, and works out from them what each move would do.

    A plain network learns the edge of a GBS's reach and the gap beside a neighbour so roughly
    that its UAVs get stuck behind each other.
    """

    lengths: Tensor
    directions: Tensor
    repeats: Tensor

    def __init__(self, scenario: FlyingScenario, inputs: Sequence[str], conditions: int) -> None:
        super().__init__()
        self.scaling = UavScaling(scenario, inputs)
        self.conditions, self.size = conditions, self.scaling.size + conditions
        airspace = derived.airspace(scenario)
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

    def forward(self, fields: Tensor, conditions: Tensor) -> View:
        """`conditions` has the `geometry`, then what tells variants apart: one row, or one each."""
        move_m, reach, height, separation = (conditions[:, i : i + 1] for i in range(4))

        def offset(column: int) -> Tensor:
            return fields[:, column : column + 2] / move_m

        nothing = 0.0 * fields[:, :1]
        effects = [nothing + self.lengths * direction for direction in self.directions]
        ruled_out = nothing + self.repeats
        if self.sees_around:
            gbs_range, edge = fields[:, layout.GBS_RANGE : layout.GBS_RANGE + 1], reach * reach
            now, then = self._squared_ranges(offset(layout.GBS_EAST) * gbs_range)
            effects += [
                (then <= edge).float() - (now <= edge).float(),
                self._approach(torch.maximum(now, edge), torch.maximum(then, edge)),
            ]
            goals = [self._squared_ranges(offset(column)) for column in self.goals]
            for before, after in ((now, then), *goals):
                effects.append(self._approach(before + height * height, after + height * height))
            blocked = self._blocked(offset(layout.NEIGHBOUR_EAST), separation)
            ruled_out = torch.maximum(ruled_out, blocked)
        features = self.scaling(fields, move_m, reach * move_m)
        if self.conditions:
            features = torch.cat([features, nothing + conditions[:, 4:]], dim=-1)
        return View(features, torch.stack(effects, dim=1), ruled_out)

    def _squared_ranges(self, offset: Tensor) -> tuple[Tensor, Tensor]:
        now = (offset * offset).sum(dim=1, keepdim=True)
        return now, now + self.lengths * (self.lengths - 2.0 * offset @ self.directions)

    @staticmethod
    def _approach(now: Tensor, then: Tensor) -> Tensor:
        return now.sqrt() - then.sqrt()

    def _blocked(self, neighbour: Tensor, separation: Tensor) -> Tensor:
        along = neighbour @ self.directions
        nearest = torch.minimum(along, self.lengths)
        gap = (neighbour * neighbour).sum(dim=1, keepdim=True) + nearest * (nearest - 2.0 * along)
        return ((nearest > 0.0) & (gap < separation * separation)).float()


class MoveNetwork(nn.Module):
    """It weighs each effect of a move by the situation, and adds a term for the move's distance."""

    def __init__(
        self, lookahead: Lookahead, sizes: Sequence[int], layers: Sequence[int], more_inputs: int
    ) -> None:
        super().__init__()
        self.headings = sizes[0]
        self.parts = [1, sizes[1], sizes[2], lookahead.effect_count]
        self.body = perceptron([lookahead.size + more_inputs, *layers, sum(self.parts)])

    def forward(self, view: View) -> tuple[Tensor, Tensor]:
        level, distances, destinations, weights = self.body(view.features).split(self.parts, dim=-1)
        effects = (weights.unsqueeze(1) @ view.effects).squeeze(1)
        return (level + distances).repeat(1, self.headings) + effects, destinations
