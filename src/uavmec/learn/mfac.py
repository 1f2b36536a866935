"""Mean-field actor-critic (Gu et al.), with one actor and one critic shared by the UAVs.

Both see the neighbours' mean action, which is the last part of a UAV's fields. The critic gives
Q(o, a, ā) for every action at once, as a term for the move plus a term for the destination.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from uavmec.arrays import Floats, Ints
from uavmec.learn.learner import Learner, Trained
from uavmec.learn.move_network import Lookahead, MoveNetwork, View
from uavmec.learn.replay import Batch
from uavmec.learn.rewards import FleetRewards, SwarmRewards
from uavmec.learn.settings import MfacSettings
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


def boltzmann(values: Sequence[Tensor], ruled_out: Tensor, temperature: float) -> list[Tensor]:
    """G14. Over the moves it is a heading's head followed by a distance's, given that heading."""
    moves = (values[0] / temperature).masked_fill(ruled_out > 0.0, -torch.inf)
    return [moves.softmax(dim=-1), (values[1] / temperature).softmax(dim=-1)]


def mean_field_value(values: Sequence[Tensor], logits: Sequence[Tensor]) -> Tensor:
    """v of G13: Q averaged over the policy."""
    parts = [
        (value * logit.softmax(dim=-1)).sum(dim=-1)
        for value, logit in zip(values, logits, strict=True)
    ]
    return parts[0] + parts[1]


class DeployedChoices(nn.Module):
    def __init__(self, lookahead: Lookahead, actor: nn.Module, distances: int) -> None:
        super().__init__()
        self.lookahead, self.actor, self.distances = lookahead, actor, distances

    def forward(self, fields: Tensor) -> Tensor:
        moves, destinations = policy_logits(self.actor, self.lookahead(fields))
        move = moves.argmax(dim=-1, keepdim=True).float()
        heading = ((move + 0.5) / self.distances).floor()
        destination = destinations.argmax(dim=-1, keepdim=True).float()
        return torch.cat([heading, move - heading * self.distances, destination], dim=-1)


class Mfac(Learner):
    role = "uav"
    outputs = layout.UAV_ACTION
    choices: tuple[int, int, int]
    settings: MfacSettings

    def __init__(
        self, scenario: FlyingScenario, settings: MfacSettings, device: torch.device
    ) -> None:
        fields = derived.uav_fields(scenario)
        hidden = (*layout.SURROUNDINGS, *layout.DEMAND) if settings.inputs == "gu" else ()
        super().__init__(settings, device, fields, [name for name in fields if name not in hidden])
        self.choices = layout.head_sizes(derived.airspace(scenario))
        self.lookahead = Lookahead(scenario, self.inputs).to(device)
        actor = MoveNetwork(self.lookahead, self.choices, settings.actor_layers)
        critic = MoveNetwork(self.lookahead, self.choices, settings.critic_layers)
        self.actor = Trained(actor, settings.actor_rate, device)
        self.critic = Trained(critic, settings.critic_rate, device)
        fleet = scenario.kind == "fleet"
        self._rewards: Any = FleetRewards() if fleet else SwarmRewards(settings)
        self._taken: Batch = {}
        self._typical_reward: Tensor | None = None

    def deployed(self) -> nn.Module:
        return DeployedChoices(self.lookahead, self.actor.target, self.choices[1])

    def temperature(self, progress: float) -> float:
        """1/β of G14. It cools through the first half of the run."""
        start, end = self.settings.temperature_start, self.settings.temperature_end
        return float(start * (end / start) ** min(2.0 * progress, 1.0))

    @torch.no_grad()
    def explore(self, world: FleetWorld | SwarmWorld, progress: float) -> Ints | None:
        """A draw from the actor's Boltzmann policy, with a floor on every choice."""
        if world.uav_fields is None:
            return None
        fields, floor = self._rows(world.uav_fields), self.settings.random_actions
        move, destination = (
            ((1.0 - floor) * head.softmax(dim=-1) + floor / head.shape[-1]).multinomial(1)
            for head in policy_logits(self.actor.online, self.lookahead(fields))
        )
        self._taken = {"fields": fields, "move": move, "destination": destination}
        obeyed = self._rewards.begin(world)
        self._obeyed, self._earned = np.flatnonzero(obeyed), np.zeros(obeyed.shape)
        actions = torch.cat([move // self.choices[1], move % self.choices[1], destination], dim=-1)
        return actions.cpu().numpy().reshape(*obeyed.shape, 3)

    def record(self, world: FleetWorld | SwarmWorld) -> bool:
        self._earned += self._rewards.of_slot(world)
        if world.uav_fields is None:
            return False
        self._taken["rewards"] = self.tensor(self._earned.ravel())
        self._taken["next_fields"] = self._rows(world.uav_fields)
        self.replay.add(**{name: column[self._obeyed] for name, column in self._taken.items()})
        return True

    def update(self, batch: Batch, progress: float) -> None:
        settings, rate = self.settings, self.rate_fraction(progress)
        view = self.lookahead(batch["fields"])
        moves, destinations = self.critic.online(view)
        taken = moves.gather(1, batch["move"]) + destinations.gather(1, batch["destination"])
        critic_loss = (self.targets(batch) - taken.squeeze(1)).square().mean()  # G15
        critic_gradient = self.critic.descend(critic_loss, rate)
        values = moves.detach(), destinations.detach()
        actor_loss = self._loss(view, boltzmann(values, view.ruled_out, self.temperature(progress)))
        actor_gradient = self.actor.descend(actor_loss, rate)
        self.critic.blend_target(settings.target_mix)
        self.actor.blend_target(settings.target_mix)
        self.statistics = {"critic_loss": critic_loss.detach(), "actor_loss": actor_loss.detach()}
        self.converged = self.updates >= settings.stop_after_updates and bool(
            actor_gradient < settings.stop_actor_gradient
            and critic_gradient < settings.stop_critic_gradient
        )

    @torch.no_grad()
    def targets(self, batch: Batch) -> Tensor:
        """G16. An episode's end is only a time limit, so it cuts nothing."""
        view = self.lookahead(batch["next_fields"])
        future = mean_field_value(self.critic.target(view), policy_logits(self.actor.target, view))
        if (
            self._typical_reward is None
        ):  # a constant shift changes no policy, and keeps values small
            self._typical_reward = batch["rewards"].quantile(0.9)
        return batch["rewards"] - self._typical_reward + self.settings.discount * future

    def imitate(self, fields: Floats, actions: Ints) -> None:
        heading, distance, destination = torch.as_tensor(actions, device=self.device).T
        move = (heading * self.choices[1] + distance) * (distance > 0)
        self.actor.descend(self._loss(self.lookahead(self._rows(fields)), [move, destination]), 1.0)
        self.actor.blend_target(1.0)

    def _loss(self, view: View, targets: list[Tensor]) -> Tensor:
        """G17 over all actions at once, with the critic's Boltzmann weights in the place of Q."""
        moves, destinations = policy_logits(self.actor.online, view)
        cross_entropy = nn.functional.cross_entropy
        return cross_entropy(moves, targets[0]) + cross_entropy(destinations, targets[1])

    def _rows(self, fields: Floats) -> Tensor:
        return self.tensor(self.inputs_of(fields)).flatten(0, -2)
