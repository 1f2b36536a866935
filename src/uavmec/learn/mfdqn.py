"""Mean-field Q-learning (Yang et al.): MFAC's critic with no actor. Q itself picks the action."""

import torch
from torch import Tensor

from uavmec.learn.move_network import MoveNetwork, View
from uavmec.learn.networks import Trained
from uavmec.learn.replay import Batch
from uavmec.learn.uav_learner import UavLearner, boltzmann, mean_field_value


class Mfdqn(UavLearner):
    def build_networks(self) -> None:
        self.critic = self.network(self.settings.critic_layers, self.settings.critic_rate)

    def chooser(self) -> Trained[MoveNetwork]:
        return self.critic

    def chances(self, view: View) -> list[Tensor]:
        return boltzmann(self.critic.online(view), view.ruled_out, self.scheduled(self.temperature))

    def update(self, batch: Batch) -> None:
        values = self.critic.online(self.view(batch["fields"], batch["variant"]))
        self.fit_critic(batch, values, self.future(batch))

    @torch.no_grad()
    def future(self, batch: Batch) -> Tensor:
        """The target network's Q, averaged over its own Boltzmann policy."""
        view = self.view(batch["next_fields"], batch["variant"])
        values = self.critic.target(view)
        policy = boltzmann(values, view.ruled_out, self.scheduled(self.temperature))
        return mean_field_value(values, policy)
