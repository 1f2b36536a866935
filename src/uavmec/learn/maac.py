"""Multi-agent actor-critic (Lowe et al.) for discrete actions.

The actor has no mean action. The critic sees every other UAV's observation and action instead,
nearest first, so its input grows with the fleet.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from uavmec.learn.mfac import Mfac
from uavmec.learn.move_network import View
from uavmec.learn.replay import Batch, Replay
from uavmec.learn.uav_learner import draw
from uavmec.physics import layout

_OWN_INPUTS = len(layout.GU_OBSERVATION)


class Maac(Mfac):
    """A row of the replay is a whole fleet, and a batch is as many fleets as make `batch` UAVs."""

    sees_mean_action = False

    def transition_shape(self, scenario: Any) -> tuple[int]:
        return (scenario.uavs.count,)

    def more_inputs(self) -> int:
        return (max(shape[0] for shape in self._shapes) - 1) * (_OWN_INPUTS + 2 + sum(self.choices))

    def replay_rows(self, taken: Batch) -> Batch:
        return {
            name: torch.unflatten(column, 0, self._obeyed.shape) for name, column in taken.items()
        }

    def update(self, batch: Batch) -> None:
        rows = {name: column.flatten(0, 1) for name, column in batch.items()}
        super().update(rows | {name: batch[name] for name in ("fields", "next_fields")})

    def batch_rows(self, replay: Replay) -> int:
        return max(self.settings.batch // replay.agents, 1)

    def critic_view(self, view: View, fields: Tensor, actions: Sequence[Tensor]) -> View:
        """`fields` are by fleet and UAV. `actions` are indices, or chances to draw them from."""
        count = fields.shape[1]
        move, destination = (draw(one) if one.is_floating_point() else one for one in actions)
        heads = move // self.choices[1], move % self.choices[1], destination
        one_hots = [
            torch.eye(size, device=self.device)[head[:, 0]]
            for head, size in zip(heads, self.choices, strict=True)
        ]
        rows = torch.cat([view.features[:, :_OWN_INPUTS], *one_hots], dim=-1)
        places_m = fields[..., : layout.NORTH + 1]
        offsets_m = places_m.unsqueeze(1) - places_m.unsqueeze(2)
        ranges_m = offsets_m.norm(dim=-1) - torch.eye(count, device=self.device)
        order = ranges_m.argsort(dim=-1)[..., 1:]  # itself comes first
        near_m = offsets_m.take_along_dim(order.unsqueeze(-1), dim=2)
        softness_m = self._conditions[0, 0]
        directions = near_m / (near_m.norm(dim=-1, keepdim=True) + softness_m)
        firsts = torch.arange(0, len(rows), count, device=self.device).view(-1, 1, 1)
        others = torch.cat([directions, rows[firsts + order]], dim=-1).flatten(0, 1).flatten(1)
        # So many inputs would drown the UAV's own.
        others = others / count
        others = nn.functional.pad(others, (0, self.more_inputs() - others.shape[1]))
        return view._replace(features=torch.cat([view.features, others], dim=-1))
