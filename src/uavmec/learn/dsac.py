"""Distributional soft actor-critic (Duan et al.), on MATD3's replay and critics.

The actor is a squashed Gaussian whose entropy is held at a target. Each twin critic gives a normal
distribution of the team's soft return.
"""

import math

import torch
from torch import Tensor, nn

from uavmec.learn.matd3 import Matd3, lower_twin
from uavmec.learn.networks import Trained
from uavmec.learn.replay import Batch
from uavmec.learn.settings import Matd3Settings
from uavmec.learn.variants import Variants
from uavmec.scenario.schema import EdgeScenario

_FIRST_LOG_SPREAD = -1.0
_FIRST_TEMPERATURE = 0.01
_TEMPERATURE_RATE = 3e-3
_RETURN_CLIP = 3.0  # in deviations


def squashed_normal(outputs: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """Scores from an actor's means and log deviations, and each agent's log density of them."""
    means, log_spreads = outputs[..., :2], (outputs[..., 2:] + _FIRST_LOG_SPREAD).clamp(-5.0, 1.0)
    drawn = means + log_spreads.exp() * noise
    log_slopes = 2.0 * (math.log(2.0) - drawn - nn.functional.softplus(-2.0 * drawn))
    log_densities = -0.5 * (noise.square() + math.log(2.0 * math.pi)) - log_spreads - log_slopes
    return torch.tanh(drawn), log_densities.sum(dim=-1)


def spread_loss(gaps: Tensor, spreads: Tensor) -> Tensor:
    """The normal's negative log likelihood of drawn returns, which lie `gaps` from its mean."""
    typical = spreads.detach().mean()
    gaps = gaps.detach().clamp(-_RETURN_CLIP * typical, _RETURN_CLIP * typical)
    return typical.square() * (0.5 * (gaps / spreads).square() + spreads.log()).mean()


class Temperature(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.logarithm = nn.Parameter(torch.tensor(math.log(_FIRST_TEMPERATURE)))

    def forward(self) -> Tensor:
        return self.logarithm.detach().exp()


class Dsac(Matd3):
    actor_outputs = 4
    distributional = True

    def __init__(
        self,
        scenario: EdgeScenario,
        variants: Variants,
        settings: Matd3Settings,
        device: torch.device,
    ) -> None:
        super().__init__(scenario, variants, settings, device)
        self.temperature = Trained(Temperature(), _TEMPERATURE_RATE, device)

    def noisy_scores(self, outputs: Tensor) -> Tensor:
        return self._drawn(outputs)[0]

    def critic_loss(self, batch: Batch) -> Tensor:
        """Means follow the expected target, and count for less where the return is uncertain."""
        values, spreads = self.critic.online(self.situation(batch), batch["scores"])
        targets, deviations = self.soft_targets(batch)
        residuals = targets - values
        variances = spreads.detach().square()
        trust = (2.0 * variances.mean() / (variances + variances.mean())).sqrt()
        loss = self.squared_error(residuals * batch["weights"] * trust)
        self.note(critic_loss=loss, return_spread=spreads.mean())
        return loss + spread_loss(residuals.mean(dim=-1, keepdim=True) + deviations, spreads)

    @torch.no_grad()
    def soft_targets(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Each agent's expected target, and how far a drawn return of the team lies from it."""
        scores, log_densities = self._drawn(self.act(self.actor.target, batch["next_features"]))
        values, spreads = self.critic.target(self.situation(batch, "next_"), scores)
        future = lower_twin(values, values) - self.temperature.online() * log_densities
        spread = lower_twin(values, spreads)
        deviations = spread * self.normal_like(spread).clamp(-_RETURN_CLIP, _RETURN_CLIP)
        discount = self.settings.discount
        return self.rewards(batch) + discount * future, discount * deviations

    def actor_loss(self, batch: Batch, outputs: Tensor) -> Tensor:
        scores, log_densities = self._drawn(outputs)
        values = self.critic.online.smooth_values(self.situation(batch), scores, 2)
        soft: Tensor = lower_twin(values, values) - self.temperature.online() * log_densities
        entropy = -log_densities.detach().mean()
        excess = entropy - self.settings.target_entropy
        self.temperature.descend(self.temperature.online.logarithm * excess, 1.0)
        self.note(entropy=entropy)
        return -(soft * batch["weights"]).mean()

    def _drawn(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        return squashed_normal(outputs, self.normal_like(outputs[..., :2]))
