"""The shapes that a terminal's actor can have. The first two outputs are its scores' logits."""

import torch
from torch import Tensor, nn

from uavmec.learn.networks import perceptron


class CentralActor(nn.Module):
    """One network from all terminals' features to all their outputs."""

    def __init__(self, agents: int, sizes: list[int], layer_norm: bool) -> None:
        super().__init__()
        self.width, self.outputs = agents * sizes[0], sizes[-1]
        self.body = perceptron([self.width, *sizes[1:-1], agents * self.outputs], layer_norm)

    def forward(self, features: Tensor) -> Tensor:
        outputs: Tensor = self.body(features.reshape(-1, self.width))
        return outputs.reshape(*features.shape[:-1], self.outputs)


class DeployedScores(nn.Module):
    def __init__(self, scaling: nn.Module, actor: nn.Module) -> None:
        super().__init__()
        self.scaling, self.actor = scaling, actor

    def forward(self, fields: Tensor) -> Tensor:
        return 0.5 + 0.5 * torch.tanh(self.actor(self.scaling(fields))[:, :2])
