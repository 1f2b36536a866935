"""MATD3-all (Huo et al.): one actor shared by the terminals, and centralised twin critics."""

import torch
from torch import Tensor, nn

from uavmec.arrays import Floats
from uavmec.learn.critics import CRITICS
from uavmec.learn.learner import Learner, Trained, perceptron
from uavmec.learn.replay import Batch
from uavmec.learn.rewards import penalty_weight, terminal_rewards
from uavmec.learn.scaling import TerminalScaling
from uavmec.learn.settings import Matd3Settings
from uavmec.physics import layout
from uavmec.scenario.schema import EdgeScenario
from uavmec.worlds.access import AccessWorld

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
    inputs = layout.TERMINAL_OBSERVATION
    outputs = layout.TERMINAL_ACTION

    def __init__(self, scenario: EdgeScenario, settings: Matd3Settings, device: torch.device) -> None:
        super().__init__(settings, device)
        self.scenario, self.settings = scenario, settings
        self._scaling = TerminalScaling(scenario).to(device)
        features = self._scaling.size
        actor = perceptron([features, *settings.actor_layers, 2], settings.layer_norm)
        critic = CRITICS[settings.critic](scenario, features, settings)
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
        scores = torch.tanh(self.actor.online(features))
        scores += self.settings.exploration_noise * torch.randn_like(scores)
        self._taken = {"features": features, "serving": serving, "scores": scores}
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
        # The team's residual is H44. Each agent's own adds the paper's reward decomposition.
        team = residuals.mean(dim=-1)
        own_weight = (1.0 - settings.team_weight) / residuals.shape[-1]
        loss = 2.0 * (settings.team_weight * team.square().mean() + own_weight * residuals.square().mean())
        penalty, correlation = orthogonalisation_loss(team, settings.orthogonalisation)
        self.statistics |= {"critic_loss": loss.detach(), "residual_correlation": correlation}
        if settings.orthogonalisation != "off":
            loss = loss + settings.orthogonalisation_weight * penalty
        self.critic.descend(loss, rate)
        if self.updates % settings.policy_delay == 0:
            logits = self.actor.online(batch["features"])
            loss = -self.critic.online.actor_value(*state, torch.tanh(logits)).mean()  # H46
            self.statistics["actor_loss"] = loss.detach()
            self.actor.descend(loss + _SATURATION_COST * logits.square().mean(), rate)
            self.actor.blend_target(settings.target_mix)
        self.critic.blend_target(settings.target_mix)

    @torch.no_grad()
    def targets(self, batch: Batch, progress: float) -> Tensor:
        """H42 and H43 for each agent. An episode's end is only a time limit, so it cuts nothing."""
        settings = self.settings
        scores = torch.tanh(self.actor.target(batch["next_features"]))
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
        features: Tensor = self._scaling(self.tensor(fields[..., : len(self.inputs)]))
        return features

    def _state(self, world: AccessWorld) -> tuple[Tensor, Tensor]:
        serving = torch.tensor(world.state.terminals["serving"], device=self.device)
        return self._features(world.terminal_fields), serving
