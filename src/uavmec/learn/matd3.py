"""MATD3-all (Huo et al.): one actor shared by the terminals, and centralised twin critics.

Its settings also give MADDPG (one critic, no smoothing, no delay) and single-agent TD3 (one actor
that sees and scores all terminals).
"""

from functools import partial

import torch
from torch import Tensor, nn

from uavmec.arrays import Floats
from uavmec.learn.critics import CRITICS, Contest, Situation
from uavmec.learn.learner import Learner
from uavmec.learn.networks import Trained, perceptron
from uavmec.learn.replay import Batch
from uavmec.learn.rewards import overload_weights, penalty_weight, terminal_rewards
from uavmec.learn.scaling import TerminalScaling
from uavmec.learn.score_networks import CentralActor, DeployedScores
from uavmec.learn.settings import Matd3Settings
from uavmec.learn.variants import Variants
from uavmec.physics import layout
from uavmec.scenario.schema import EdgeScenario
from uavmec.worlds.access import AccessWorld

_CRITIC_FEATURES = 3  # more, which follow the actor's
_SATURATION_COST = 1e-3  # a saturated tanh has no gradient, and its scores tie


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


def lower_twin(values: Tensor, chosen_from: Tensor) -> Tensor:
    """H43's minimum, which is taken over the team's value and not for each agent."""
    team = values.mean(dim=-1, keepdim=True)
    return torch.where(team[0] < team[-1], chosen_from[0], chosen_from[-1])


class Matd3(Learner):
    role = "terminal"
    outputs = layout.TERMINAL_ACTION
    settings: Matd3Settings
    scaling_type = TerminalScaling
    actor_outputs = 2
    distributional = False

    def __init__(
        self,
        scenario: EdgeScenario,
        variants: Variants,
        settings: Matd3Settings,
        device: torch.device,
    ) -> None:
        scaling = self.scaling_type(scenario)
        super().__init__(variants, settings, device, layout.TERMINAL_FIELDS, scaling.inputs)
        count = scenario.terminals.count
        self._scaling = scaling.to(device)
        self._conditions = self.tensor([variants.conditions(one) for one in variants.scenarios])
        actor = self.make_actor(
            count, [self._scaling.size, *settings.actor_layers, self.actor_outputs]
        )
        features = self._scaling.size + _CRITIC_FEATURES + self._conditions.shape[1]
        critic = CRITICS[settings.critic](count, features, settings, self.distributional)
        self.actor = Trained(actor, settings.actor_rate, device)
        self.critic = Trained(critic, settings.critic_rate, device)
        self._taken: Batch = {}

    def make_actor(self, terminals: int, sizes: list[int]) -> nn.Module:
        if self.settings.actor == "shared":
            return perceptron(sizes, self.settings.layer_norm)
        self.joint_agents = terminals
        return CentralActor(terminals, sizes, self.settings.layer_norm)

    def transition_shape(self, scenario: EdgeScenario) -> Contest:
        return Contest.of(scenario)

    def deployed(self, scenario: EdgeScenario) -> nn.Module:
        return DeployedScores(self._scaling, self.actor.target)

    @torch.no_grad()
    def explore(self, world: AccessWorld, progress: float) -> Floats:
        features, serving = self._state(world)
        scores = self.noisy_scores(self.act(self.actor.online, features))
        self._taken = {"features": features, "serving": serving, "scores": scores}
        self._taken["weights"] = self.tensor(overload_weights(world, self.settings))
        return (0.5 + 0.5 * scores.double()).cpu().numpy()

    def noisy_scores(self, outputs: Tensor) -> Tensor:
        """H48. The noise is not clipped: only ranks count, and clipping would make ties."""
        return torch.tanh(outputs) + self.settings.exploration_noise * self.normal_like(outputs)

    def record(self, world: AccessWorld) -> bool:
        features, serving = self._state(world)
        terms = world.state.terms
        self.replay.add(
            **self._taken,
            rewards=terminal_rewards(world.scenario, self.settings, terms),
            violations=terms["violations"] * world.scenario.terminals.count,
            next_features=features,
            next_serving=serving,
            variant=torch.full((len(serving),), self.variant),
        )
        return True

    @property
    def actor_is_due(self) -> bool:
        settings = self.settings
        return (
            self.updates > settings.critic_head_start and not self.updates % settings.policy_delay
        )

    def update(self, batch: Batch) -> None:
        settings, rate = self.settings, self.scheduled(self.rate_fraction)
        self.critic.descend(self.critic_loss(batch), rate)
        if self.actor_is_due:
            outputs = self.act(self.actor.online, batch["features"])
            loss = self.actor_loss(batch, outputs)
            self.note(actor_loss=loss)
            self.actor.descend(loss + _SATURATION_COST * outputs[..., :2].square().mean(), rate)
            self.actor.blend_target(settings.target_mix)
        self.critic.blend_target(settings.target_mix)

    def critic_loss(self, batch: Batch) -> Tensor:
        """H58."""
        settings = self.settings
        values, _ = self.critic.online(self.situation(batch), batch["scores"])
        residuals = (self.targets(batch) - values) * batch["weights"]
        loss = self.squared_error(residuals)
        self.note(critic_loss=loss)
        if settings.twin_critics:
            team = residuals.mean(dim=-1)
            penalty, correlation = orthogonalisation_loss(team, settings.orthogonalisation)
            self.note(residual_correlation=correlation)
            if settings.orthogonalisation != "off":
                loss = loss + settings.orthogonalisation_weight * penalty
        return loss

    def squared_error(self, residuals: Tensor) -> Tensor:
        """The team's residual is H44. Each agent's own adds the paper's reward decomposition."""
        own = residuals.square().mean() / residuals.shape[-1]
        team = residuals.mean(dim=-1).square().mean()
        return 2.0 * torch.lerp(own, team, self.settings.team_weight)

    def actor_loss(self, batch: Batch, outputs: Tensor) -> Tensor:
        """H46."""
        values = self.critic.online.smooth_values(self.situation(batch), torch.tanh(outputs), 1)
        return -(values * batch["weights"]).mean()

    @torch.no_grad()
    def targets(self, batch: Batch) -> Tensor:
        """H42 and H43 for each agent. An episode's end is only a time limit, so it cuts nothing."""
        settings = self.settings
        scores = torch.tanh(self.act(self.actor.target, batch["next_features"]))
        noise = settings.target_noise * self.normal_like(scores)
        scores += noise.clamp(-settings.target_noise_clip, settings.target_noise_clip)
        values, _ = self.critic.target(self.situation(batch, "next_"), scores)
        return self.rewards(batch) + settings.discount * lower_twin(values, values)

    def rewards(self, batch: Batch) -> Tensor:
        """H63. β is applied as a batch is drawn, so old transitions follow its annealing."""
        penalties = self.scheduled(partial(penalty_weight, self.settings)) * batch["violations"]
        return self.centred(batch["rewards"] - penalties, batch["variant"])

    def situation(self, batch: Batch, prefix: str = "") -> Situation:
        contest = self.batch_shape
        assert isinstance(contest, Contest)
        return Situation(batch[f"{prefix}features"], batch[f"{prefix}serving"], contest)

    def act(self, actor: nn.Module, features: Tensor) -> Tensor:
        outputs: Tensor = actor(features[..., : self._scaling.size])
        return outputs

    def imitate(self, fields: Floats, actions: Floats) -> None:
        scores = torch.tanh(self.actor.online(self.features(fields))[:, :2])
        self.actor.descend((scores - self.tensor(2.0 * actions - 1.0)).square().mean(), 1.0)
        self.actor.blend_target(1.0)

    def features(self, fields: Floats) -> Tensor:
        features: Tensor = self._scaling(self.tensor(self.inputs_of(fields)))
        return features

    def _state(self, world: AccessWorld) -> tuple[Tensor, Tensor]:
        """Beyond the actor's inputs, the critics see what all servers hold, and the variant."""
        held = self.tensor(world.state.held_mb.sum(axis=1)) * self._scaling.per_mb
        backlog = self.tensor(world.terminal_fields[..., layout.BACKLOG]) * self._scaling.per_mb
        central = torch.stack([torch.log1p(4.0 * held) - 0.5, held / 2.0, backlog / 4.0], dim=-1)
        serving = torch.tensor(world.state.terminals["serving"], device=self.device)
        conditions = self._conditions[self.variant].expand(*serving.shape, -1)
        own = self.features(world.terminal_fields)
        return torch.cat([own, central, conditions], dim=-1), serving
