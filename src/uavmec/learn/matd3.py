"""MATD3-all (Huo et al.): one actor shared by the terminals, and centralised twin critics."""

import torch
from torch import Tensor, nn

from uavmec.arrays import Floats
from uavmec.learn.critics import CRITICS
from uavmec.learn.learner import Learner, Trained, perceptron
from uavmec.learn.replay import Batch
from uavmec.learn.rewards import overload_weights, penalty_weight, terminal_rewards
from uavmec.learn.scaling import TerminalScaling
from uavmec.learn.settings import Matd3Settings
from uavmec.physics import layout
from uavmec.scenario.schema import EdgeScenario
from uavmec.worlds.access import AccessWorld

_ACTOR_FEATURES = TerminalScaling.size
_CRITIC_FEATURES = 3  # more, which follow the actor's
_SATURATION_COST = 1e-3  # a saturated tanh has no gradient, and its scores tie


class DeployedScores(nn.Module):
    def __init__(self, scaling: nn.Module, actor: nn.Module) -> None:
        super().__init__()
        self.scaling, self.actor = scaling, actor

    def forward(self, fields: Tensor) -> Tensor:
        return 0.5 + 0.5 * torch.tanh(self.actor(self.scaling(fields)))


def orthogonalisation_loss(residuals: Tensor, form: str) -> tuple[Tensor, Tensor]:
    """RO (H55 to H57) on the twins' residuals, and their correlation.

    As written it penalises the part of the second that is orthogonal to the first, which makes the
    two more alike. The `parallel` form penalises the other part.
    """
    first, second = residuals - residuals.mean(dim=1, keepdim=True)
    overlap, first_squared = first @ second, first @ first
    parallel = overlap / (first_squared + 1e-8) * first
    part = parallel if form == "parallel" else second - parallel
    correlation = overlap / (first_squared * (second @ second) + 1e-16).sqrt()
    return part.square().mean(), correlation.detach()


class Matd3(Learner):
    role = "terminal"
    outputs = layout.TERMINAL_ACTION
    settings: Matd3Settings

    def __init__(
        self, scenario: EdgeScenario, settings: Matd3Settings, device: torch.device
    ) -> None:
        agents = scenario.terminals.count
        super().__init__(
            settings, device, layout.TERMINAL_FIELDS, layout.TERMINAL_OBSERVATION, agents
        )
        self.scenario = scenario
        self._scaling = TerminalScaling(scenario).to(device)
        features = self._scaling.size
        actor = perceptron([features, *settings.actor_layers, 2], settings.layer_norm)
        critic = CRITICS[settings.critic](scenario, features + _CRITIC_FEATURES, settings)
        self.actor = Trained(actor, settings.actor_rate, device)
        self.critic = Trained(critic, settings.critic_rate, device)
        self._taken: Batch = {}
        self._mean_reward: Tensor | None = None

    def deployed(self) -> nn.Module:
        return DeployedScores(self._scaling, self.actor.target)

    @torch.no_grad()
    def explore(self, world: AccessWorld, progress: float) -> Floats:
        """H48. The noise is not clipped: only ranks count, and clipping would make ties."""
        features, serving = self._state(world)
        scores = torch.tanh(self.actor.online(features[..., :_ACTOR_FEATURES]))
        scores += self.settings.exploration_noise * torch.randn_like(scores)
        self._taken = {"features": features, "serving": serving, "scores": scores}
        self._taken["weights"] = self.tensor(overload_weights(world, self.settings))
        return (0.5 + 0.5 * scores.double()).cpu().numpy()

    def record(self, world: AccessWorld) -> bool:
        features, serving = self._state(world)
        terms = world.state.terms
        self.replay.add(
            **self._taken,
            rewards=terminal_rewards(self.scenario, self.settings, terms),
            violations=terms["violations"] * self.scenario.terminals.count,
            next_features=features,
            next_serving=serving,
        )
        return True

    def update(self, batch: Batch, progress: float) -> None:
        settings, rate = self.settings, self.rate_fraction(progress)
        state = batch["features"], batch["serving"]
        residuals = self.targets(batch, progress) - self.critic.online(*state, batch["scores"])
        residuals = residuals * batch["weights"]
        # The team's residual is H44. Each agent's own adds the paper's reward decomposition.
        team = residuals.mean(dim=-1)
        own = residuals.square().mean() / residuals.shape[-1]
        loss = 2.0 * torch.lerp(own, team.square().mean(), settings.team_weight)
        penalty, correlation = orthogonalisation_loss(team, settings.orthogonalisation)
        self.statistics |= {"critic_loss": loss.detach(), "residual_correlation": correlation}
        if settings.orthogonalisation != "off":
            loss = loss + settings.orthogonalisation_weight * penalty
        self.critic.descend(loss, rate)
        if self.updates > settings.critic_head_start and self.updates % settings.policy_delay == 0:
            logits = self.actor.online(batch["features"][..., :_ACTOR_FEATURES])
            values = self.critic.online.actor_value(*state, torch.tanh(logits))
            loss = -(values * batch["weights"]).mean()  # H46
            self.statistics["actor_loss"] = loss.detach()
            self.actor.descend(loss + _SATURATION_COST * logits.square().mean(), rate)
            self.actor.blend_target(settings.target_mix)
        self.critic.blend_target(settings.target_mix)

    @torch.no_grad()
    def targets(self, batch: Batch, progress: float) -> Tensor:
        """H42 and H43 for each agent. An episode's end is only a time limit, so it cuts nothing."""
        settings = self.settings
        scores = torch.tanh(self.actor.target(batch["next_features"][..., :_ACTOR_FEATURES]))
        noise = settings.target_noise * torch.randn_like(scores)
        scores += noise.clamp(-settings.target_noise_clip, settings.target_noise_clip)
        first, second = self.critic.target(batch["next_features"], batch["next_serving"], scores)
        first_is_lower = first.mean(dim=-1, keepdim=True) < second.mean(dim=-1, keepdim=True)
        rewards = batch["rewards"] - penalty_weight(settings, progress) * batch["violations"]
        if self._mean_reward is None:  # a constant shift changes no policy, and keeps values small
            self._mean_reward = rewards.mean()
        future = torch.where(first_is_lower, first, second)
        return rewards - self._mean_reward + settings.discount * future

    def imitate(self, fields: Floats, actions: Floats) -> None:
        scores = torch.tanh(self.actor.online(self._features(fields)))
        self.actor.descend((scores - self.tensor(2.0 * actions - 1.0)).square().mean(), 1.0)
        self.actor.blend_target(1.0)

    def _features(self, fields: Floats) -> Tensor:
        features: Tensor = self._scaling(self.tensor(self.inputs_of(fields)))
        return features

    def _state(self, world: AccessWorld) -> tuple[Tensor, Tensor]:
        """Beyond H39, the critics see what all the servers hold of each terminal's work."""
        held = self.tensor(world.state.held_mb.sum(axis=1)) * self._scaling.per_mb
        backlog = self.tensor(world.terminal_fields[..., layout.BACKLOG]) * self._scaling.per_mb
        central = torch.stack([torch.log1p(4.0 * held) - 0.5, held / 2.0, backlog / 4.0], dim=-1)
        serving = torch.tensor(world.state.terminals["serving"], device=self.device)
        return torch.cat([self._features(world.terminal_fields), central], dim=-1), serving
