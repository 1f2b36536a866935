"""Mean-field actor-critic (Gu et al.), with one actor and one critic shared by the UAVs.

Both see the neighbours' mean action, which is the last part of a UAV's fields.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from uavmec.learn.cuda_graphs import Scalar, afterwards
from uavmec.learn.move_network import MoveNetwork, View
from uavmec.learn.networks import Trained
from uavmec.learn.replay import Batch
from uavmec.learn.uav_learner import (
    UavLearner,
    boltzmann,
    cross_entropy,
    mean_field_value,
    policy_logits,
    probabilities,
)


def policy_gradient_loss(
    logits: Sequence[Tensor], values: Sequence[Tensor], temperature: Scalar
) -> Tensor:
    """Its gradient is G17's, summed over all actions in place of a draw, with an entropy bonus."""
    soft = [
        value - temperature * head.log_softmax(dim=-1)
        for value, head in zip(values, logits, strict=True)
    ]
    return -mean_field_value(soft, probabilities(logits)).mean() / temperature


class Mfac(UavLearner):
    def build_networks(self) -> None:
        settings = self.settings
        self.actor = self.network(settings.actor_layers, settings.actor_rate)
        self.critic = self.network(settings.critic_layers, settings.critic_rate, self.more_inputs())

    def more_inputs(self) -> int:
        """Of the critic, beyond the actor's."""
        return 0

    def critic_view(self, view: View, fields: Tensor, actions: Sequence[Tensor]) -> View:
        return view

    def chooser(self) -> Trained[MoveNetwork]:
        return self.actor

    def chances(self, view: View) -> list[Tensor]:
        return probabilities(policy_logits(self.actor.online, view))

    def update(self, batch: Batch) -> None:
        settings, temperature = self.settings, self.scheduled(self.temperature)
        view = self.view(batch["fields"], batch["variant"])
        actions = batch["move"], batch["destination"]
        values = self.critic.online(self.critic_view(view, batch["fields"], actions))
        critic_gradient = self.fit_critic(batch, values, self.future(batch))
        values, logits = [head.detach() for head in values], policy_logits(self.actor.online, view)
        if settings.actor_loss == "gradient":
            loss = policy_gradient_loss(logits, values, temperature)
        else:
            loss = cross_entropy(logits, boltzmann(values, view.ruled_out, temperature))
        self.note(actor_loss=loss)
        actor_gradient = self.actor.descend(loss, self.scheduled(self.rate_fraction))
        self.actor.blend_target(settings.target_mix)
        afterwards(lambda: self._apply_stop_rule(actor_gradient, critic_gradient))

    def _apply_stop_rule(self, actor_gradient: Tensor, critic_gradient: Tensor) -> None:
        settings = self.settings
        self.converged = self.updates >= settings.stop_after_updates and bool(
            actor_gradient < settings.stop_actor_gradient
            and critic_gradient < settings.stop_critic_gradient
        )

    @torch.no_grad()
    def future(self, batch: Batch) -> Tensor:
        view = self.view(batch["next_fields"], batch["variant"])
        policy = probabilities(policy_logits(self.actor.target, view))
        seen = self.critic_view(view, batch["next_fields"], policy)
        return mean_field_value(self.critic.target(seen), policy)
