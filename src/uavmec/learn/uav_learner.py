"""What the UAVs' learners share: exploration, rewards and the exported choice of an action."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from uavmec.arrays import Floats, Ints
from uavmec.learn.cuda_graphs import Scalar, from_host
from uavmec.learn.learner import Learner
from uavmec.learn.move_network import Lookahead, MoveNetwork, View, geometry
from uavmec.learn.networks import Trained
from uavmec.learn.replay import Batch
from uavmec.learn.rewards import FleetRewards, SwarmRewards
from uavmec.learn.settings import MfacSettings
from uavmec.learn.variants import Variants
from uavmec.physics import layout
from uavmec.scenario import derived
from uavmec.scenario.schema import FlyingScenario
from uavmec.worlds.fleet import FleetWorld
from uavmec.worlds.swarm import SwarmWorld

_RULED_OUT = -30.0  # a logit
_ACTOR_GAIN = 5.0  # logits are values over a small temperature


def policy_logits(actor: nn.Module, view: View) -> tuple[Tensor, Tensor]:
    moves, destinations = actor(view)
    return _ACTOR_GAIN * moves + _RULED_OUT * view.ruled_out, _ACTOR_GAIN * destinations


def probabilities(logits: Sequence[Tensor]) -> list[Tensor]:
    return [head.softmax(dim=-1) for head in logits]


def boltzmann(values: Sequence[Tensor], ruled_out: Tensor, temperature: Scalar) -> list[Tensor]:
    """G14. Over the moves it is a heading's head followed by a distance's, given that heading."""
    moves = (values[0] / temperature).masked_fill(ruled_out > 0.0, -torch.inf)
    return probabilities([moves, values[1] / temperature])


def mean_field_value(values: Sequence[Tensor], policy: Sequence[Tensor]) -> Tensor:
    """v of G13: Q averaged over the policy."""
    return (values[0] * policy[0]).sum(dim=-1) + (values[1] * policy[1]).sum(dim=-1)


def cross_entropy(logits: Sequence[Tensor], targets: Sequence[Tensor]) -> Tensor:
    loss = nn.functional.cross_entropy
    return loss(logits[0], targets[0]) + loss(logits[1], targets[1])


def draw(chances: Tensor) -> Tensor:
    """A column of indices."""
    totals = chances.cumsum(dim=-1)
    lots = from_host(partial(torch.rand, len(chances), 1), chances.device) * totals[:, -1:]
    return torch.searchsorted(totals, lots, right=True).clamp(max=chances.shape[-1] - 1)


class DeployedChoices(nn.Module):
    conditions: Tensor

    def __init__(
        self, lookahead: Lookahead, conditions: Tensor, actor: nn.Module, distances: int
    ) -> None:
        super().__init__()
        self.lookahead, self.actor, self.distances = lookahead, actor, distances
        self.register_buffer("conditions", conditions, persistent=False)

    def forward(self, fields: Tensor) -> Tensor:
        moves, destinations = policy_logits(self.actor, self.lookahead(fields, self.conditions))
        move = moves.argmax(dim=-1, keepdim=True).float()
        heading = ((move + 0.5) / self.distances).floor()
        destination = destinations.argmax(dim=-1, keepdim=True).float()
        return torch.cat([heading, move - heading * self.distances, destination], dim=-1)


class UavLearner(Learner):
    """A critic gives Q for all actions at once: the move's term plus the destination's."""

    role = "uav"
    outputs = layout.UAV_ACTION
    choices: tuple[int, int, int]
    settings: MfacSettings
    critic: Trained[MoveNetwork]
    sees_mean_action = True

    def __init__(
        self,
        scenario: FlyingScenario,
        variants: Variants,
        settings: MfacSettings,
        device: torch.device,
    ) -> None:
        fields = derived.uav_fields(scenario)
        hidden = (*layout.SURROUNDINGS, *layout.DEMAND) if settings.inputs == "gu" else ()
        inputs = [name for name in fields if name not in hidden]
        inputs = [name for name in inputs if self.sees_mean_action or not name.startswith("mean_")]
        super().__init__(variants, settings, device, fields, inputs)
        self.choices = layout.head_sizes(derived.airspace(scenario))
        self._conditions = torch.cat([self._conditions_of(one) for one in variants.scenarios])
        self.lookahead = Lookahead(scenario, inputs, len(variants.conditions(scenario))).to(device)
        fleet = scenario.kind == "fleet"
        self._rewards: Any = FleetRewards() if fleet else SwarmRewards(settings)
        self._taken: Batch = {}
        self.build_networks()

    @abstractmethod
    def build_networks(self) -> None: ...

    @abstractmethod
    def chooser(self) -> Trained[MoveNetwork]:
        """The network whose highest outputs are the policy's choice."""

    @abstractmethod
    def chances(self, view: View) -> list[Tensor]:
        """Of each move and each destination, while exploring."""

    def network(self, layers: Sequence[int], rate: float, more: int = 0) -> Trained[MoveNetwork]:
        return Trained(MoveNetwork(self.lookahead, self.choices, layers, more), rate, self.device)

    def transition_shape(self, scenario: FlyingScenario) -> tuple[int]:
        return (1,)

    def deployed(self, scenario: FlyingScenario) -> nn.Module:
        conditions = self._conditions_of(scenario)
        return DeployedChoices(self.lookahead, conditions, self.chooser().target, self.choices[1])

    def temperature(self, progress: float) -> float:
        """1/β of G14. It cools through the first half of the run."""
        start, end = self.settings.temperature_start, self.settings.temperature_end
        return float(start * (end / start) ** min(2.0 * progress, 1.0))

    @torch.no_grad()
    def explore(self, world: FleetWorld | SwarmWorld, progress: float) -> Ints | None:
        if world.uav_fields is None:
            return None
        self.progress, fields = progress, self._rows(world.uav_fields)
        variant = torch.full((len(fields),), self.variant, device=self.device)
        move, destination, actions = self.repeater.run("explore", self._drawn, fields, variant)
        self._taken = {"fields": fields, "variant": variant}
        self._taken |= {"move": move, "destination": destination}
        self._obeyed = self._rewards.begin(world)
        self._earned = np.zeros(self._obeyed.shape)
        return actions.cpu().numpy().reshape(*self._obeyed.shape, 3)

    def _drawn(self, fields: Tensor, variant: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From the policy, with a floor on every choice."""
        floor = self.settings.random_actions
        move, destination = (
            draw((1.0 - floor) * head + floor / head.shape[-1])
            for head in self.chances(self.view(fields, variant))
        )
        actions = torch.cat([move // self.choices[1], move % self.choices[1], destination], dim=-1)
        return move, destination, actions

    def record(self, world: FleetWorld | SwarmWorld) -> bool:
        self._earned += self._rewards.of_slot(world)
        if world.uav_fields is None:
            return False
        self._taken["rewards"] = self.tensor(self._earned.ravel())
        self._taken["next_fields"] = self._rows(world.uav_fields)
        self.replay.add(**self.replay_rows(self._taken))
        return True

    def replay_rows(self, taken: Batch) -> Batch:
        obeyed = np.flatnonzero(self._obeyed)
        return {name: column[obeyed] for name, column in taken.items()}

    def view(self, fields: Tensor, variant: Tensor) -> View:
        view: View = self.lookahead(fields.flatten(0, -2), self._conditions[variant])
        return view

    def fit_critic(self, batch: Batch, values: Sequence[Tensor], future: Tensor) -> Tensor:
        """G15 and G16. Returns the gradient's norm. An episode's end is only a time limit."""
        taken = values[0].gather(1, batch["move"]) + values[1].gather(1, batch["destination"])
        loss = (self.targets(batch, future) - taken.squeeze(1)).square().mean()
        self.note(critic_loss=loss)
        gradient = self.critic.descend(loss, self.scheduled(self.rate_fraction))
        self.critic.blend_target(self.settings.target_mix)
        return gradient

    def targets(self, batch: Batch, future: Tensor) -> Tensor:
        """G16, given v of the next state."""
        return (
            self.centred(batch["rewards"], batch["variant"], 0.9) + self.settings.discount * future
        )

    def imitate(self, fields: Floats, actions: Ints) -> None:
        heading, distance, destination = torch.as_tensor(actions, device=self.device).T
        move = (heading * self.choices[1] + distance) * (distance > 0)
        view, chooser = self.lookahead(self._rows(fields), self._conditions[:1]), self.chooser()
        loss = cross_entropy(policy_logits(chooser.online, view), [move, destination])
        chooser.descend(loss, 1.0)
        chooser.blend_target(1.0)

    def _conditions_of(self, scenario: Any) -> Tensor:
        return self.tensor([[*geometry(scenario), *self.variants.conditions(scenario)]])

    def _rows(self, fields: Floats) -> Tensor:
        return self.tensor(self.inputs_of(fields)).flatten(0, -2)
