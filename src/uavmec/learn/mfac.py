"""Mean-field actor-critic (Gu et al.), with one actor and one critic shared by the UAVs.

Both see the neighbours' mean action, which is the last part of a UAV's fields.
"""

import numpy as np
import torch
from torch import Tensor, nn

from uavmec.arrays import Floats, Ints
from uavmec.learn.learner import Learner, Trained, perceptron
from uavmec.learn.replay import Batch
from uavmec.learn.scaling import UavScaling
from uavmec.learn.settings import MfacSettings
from uavmec.physics import layout
from uavmec.policy.baselines import REFERENCE, baseline
from uavmec.scenario import derived
from uavmec.scenario.schema import FlyingScenario
from uavmec.worlds.figures import edge_cost
from uavmec.worlds.fleet import FleetWorld
from uavmec.worlds.swarm import SwarmWorld


class DeployedChoices(nn.Module):
    def __init__(self, scaling: nn.Module, actor: nn.Module, sizes: tuple[int, ...]) -> None:
        super().__init__()
        self.scaling, self.actor, self.sizes = scaling, actor, sizes

    def logits(self, fields: Tensor) -> list[Tensor]:
        return list(self.actor(self.scaling(fields)).split(self.sizes, dim=-1))

    def forward(self, fields: Tensor) -> Tensor:
        best = [head.argmax(dim=-1, keepdim=True) for head in self.logits(fields)]
        return torch.cat(best, dim=-1).float()


class MeanFieldCritic(nn.Module):
    """Q(o, a, ā) of every action at once: a table over moves, plus a term for the destination."""

    lengths: Tensor

    def __init__(self, features: int, sizes: tuple[int, int, int], layers: tuple[int, ...]) -> None:
        super().__init__()
        headings, distances, _ = sizes
        self.parts = [1, *sizes, headings * distances]
        self.body = perceptron([features, *layers, sum(self.parts)])
        self.register_buffer("lengths", torch.linspace(0.0, 1.0, distances))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        value, heading, distance, destination, rest = self.body(features).split(self.parts, dim=-1)
        # A heading matters in proportion to the distance flown along it.
        directed = heading.unsqueeze(-1) + 0.3 * rest.unflatten(-1, self.parts[1:3])
        return (value + distance).unsqueeze(1) + directed * self.lengths, destination


def head_values(moves: Tensor, destinations: Tensor, heads: list[Tensor]) -> list[Tensor]:
    """Each head's Q up to a constant, averaged over the other heads' probabilities.

    Headings are compared given that the UAV moves. Otherwise one that stays learns no heading, and
    one without a heading never gains by moving.
    """
    moving = heads[1][:, 1:] + 1e-3
    moving = moving / moving.sum(dim=-1, keepdim=True)
    by_heading = (moves[:, :, 1:] * moving.unsqueeze(1)).sum(dim=2)
    return [by_heading, (moves * heads[0].unsqueeze(-1)).sum(dim=1), destinations]


def state_value(moves: Tensor, destinations: Tensor, heads: list[Tensor]) -> Tensor:
    """The mean-field value of G13: Q averaged over the policy."""
    joint = heads[0].unsqueeze(-1) * heads[1].unsqueeze(1)
    return (moves * joint).sum(dim=(1, 2)) + (destinations * heads[2]).sum(dim=-1)


class Mfac(Learner):
    role = "uav"
    outputs = layout.UAV_ACTION
    choices: tuple[int, int, int]

    def __init__(self, scenario: FlyingScenario, settings: MfacSettings, device: torch.device) -> None:
        super().__init__(settings, device)
        self.scenario, self.settings = scenario, settings
        self.choices = layout.head_sizes(derived.airspace(scenario))
        fields = derived.uav_fields(scenario)
        hidden = (*layout.SURROUNDINGS, *layout.DEMAND) if settings.inputs == "gu" else ()
        self.inputs = tuple(name for name in fields if name not in hidden)
        self._columns = [fields.index(name) for name in self.inputs]
        self._scaling = UavScaling(scenario, self.inputs).to(device)
        features = self._scaling.size
        actor = perceptron([features, *settings.actor_layers, sum(self.choices)])
        critic = MeanFieldCritic(features, self.choices, settings.critic_layers)
        self.actor = Trained(actor, settings.actor_rate, device)
        self.critic = Trained(critic, settings.critic_rate, device)
        self._teacher = baseline(REFERENCE[scenario.kind], scenario)
        self._taken: Batch = {}
        self._costs = np.zeros(0)
        self._mean_reward: Tensor | None = None

    def deployed(self) -> nn.Module:
        return DeployedChoices(self._scaling, self.actor.target, self.choices)

    @torch.no_grad()
    def explore(self, world: FleetWorld | SwarmWorld, progress: float) -> Ints | None:
        """A draw from the actor, which is the Boltzmann policy, with a floor on every choice."""
        if world.uav_fields is None:
            return None
        features, floor = self._features(world.uav_fields), self.settings.random_actions
        heads = self._heads(self.actor.online, features)
        draws = [((1 - floor) * head + floor / head.shape[-1]).multinomial(1) for head in heads]
        actions = torch.cat(draws, dim=-1)
        self._taken = {"features": features, "actions": actions}
        if self.settings.teacher_bonus:
            self._taken["taught"] = torch.as_tensor(self._teacher.steer(world.uav_fields)).flatten(0, 1)
        self._costs = np.zeros(world.uav_fields.shape[:2])
        return actions.cpu().numpy().reshape(*self._costs.shape, 3)

    def record(self, world: FleetWorld | SwarmWorld) -> bool:
        if isinstance(world, FleetWorld):
            self._costs += world.state.terms["task_cost"]
        else:
            terms = world.state.terms
            cost = edge_cost(world.scenario, terms["backlog_mb"], terms["energy_j"]).sum(axis=1)
            self._costs += cost[:, None] / world.airspace.move_slots
        if world.uav_fields is not None:
            features = self._features(world.uav_fields)
            self.replay.add(**self._taken, rewards=-self._costs.ravel(), next_features=features)
        return world.uav_fields is not None

    def update(self, batch: Batch, progress: float) -> None:
        settings, rate = self.settings, self.rate_fraction(progress)
        moves, destinations = self.critic.online(batch["features"])
        heading, distance, destination = batch["actions"].T
        rows = torch.arange(len(moves), device=self.device)
        taken = moves[rows, heading, distance] + destinations[rows, destination]
        critic_loss = (self.targets(batch) - taken).square().mean()  # G15
        critic_gradient = self.critic.descend(critic_loss, rate)

        logits = self.actor.online(batch["features"]).split(self.choices, dim=-1)
        with torch.no_grad():
            values = head_values(moves, destinations, [head.softmax(dim=-1) for head in logits])
            if settings.teacher_bonus:
                for head, taught in zip(values, batch["taught"].T, strict=True):
                    head[rows, taught] += settings.teacher_bonus
            cooling = (settings.temperature_end / settings.temperature_start) ** min(2 * progress, 1)
            temperature = settings.temperature_start * cooling
            boltzmann = [(head / temperature).softmax(dim=-1) for head in values]  # G14
        actor_loss = self._cross_entropy(logits, boltzmann)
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
        heads = self._heads(self.actor.target, batch["next_features"])
        moves, destinations = self.critic.target(batch["next_features"])
        if self._mean_reward is None:
            self._mean_reward = batch["rewards"].median()
        future = state_value(moves, destinations, heads)
        return batch["rewards"] - self._mean_reward + self.settings.discount * future

    def imitate(self, fields: Floats, actions: Ints) -> None:
        logits = self.actor.online(self._features(fields)).split(self.choices, dim=-1)
        taught = torch.as_tensor(actions.reshape(-1, 3).T, device=self.device)
        self.actor.descend(self._cross_entropy(logits, list(taught)), 1.0)
        self.actor.blend_target(1.0)

    @staticmethod
    def _cross_entropy(logits: list[Tensor], targets: list[Tensor]) -> Tensor:
        pairs = zip(logits, targets, strict=True)
        return torch.stack([nn.functional.cross_entropy(*pair) for pair in pairs]).sum()

    def _heads(self, actor: nn.Module, features: Tensor) -> list[Tensor]:
        return [head.softmax(dim=-1) for head in actor(features).split(self.choices, dim=-1)]

    def _features(self, fields: Floats) -> Tensor:
        features: Tensor = self._scaling(self.tensor(fields[..., self._columns]).flatten(0, -2))
        return features
