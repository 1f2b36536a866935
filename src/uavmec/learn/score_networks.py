"""The shapes that a terminal's actor can have. The first two outputs are its scores' logits."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from uavmec.learn.networks import perceptron

_REACH = 1.5  # of the correction, in logarithms: a queue that grows is served in the end
_GENTLE = 0.3  # keeps the tanh from saturating into ties, even under long queues


class CentralActor(nn.Module):
    """One network from all terminals' features to all their outputs."""

    def __init__(self, agents: int, sizes: list[int], layer_norm: bool) -> None:
        super().__init__()
        self.width, self.outputs = agents * sizes[0], sizes[-1]
        self.body = perceptron([self.width, *sizes[1:-1], agents * self.outputs], layer_norm)

    def forward(self, features: Tensor) -> Tensor:
        outputs: Tensor = self.body(features.reshape(-1, self.width))
        return outputs.reshape(*features.shape[:-1], self.outputs)


class AnchoredActor(nn.Module):
    """A correction to the last two features, which are `max-weight`'s. It starts at nothing."""

    def __init__(self, sizes: list[int]) -> None:
        super().__init__()
        # A layer's last row is its bias. The last layer also sees the features themselves.
        hidden = [
            1.5 * (before + 1) ** -0.5 * torch.randn(before + 1, after)
            for before, after in pairwise(sizes[:-1])
        ]
        self.layers = nn.ParameterList([*hidden, torch.zeros(sizes[-2] + sizes[0] + 1, sizes[-1])])

    def forward(self, features: Tensor, nudges: Sequence[Tensor] = ()) -> Tensor:
        """With `nudges`, each episode has its own weights."""
        *hidden, head = map(torch.add, self.layers, nudges) if nudges else self.layers
        rows = features
        for layer in hidden:
            rows = torch.tanh(_affine(rows, layer))
        correction = _affine(torch.cat([rows, features], dim=-1), head)
        return _GENTLE * (features[..., -2:] + _REACH * torch.tanh(correction / _REACH))


def _affine(rows: Tensor, layer: Tensor) -> Tensor:
    return rows @ layer[..., :-1, :] + layer[..., -1:, :]


class DeployedScores(nn.Module):
    def __init__(self, scaling: nn.Module, actor: nn.Module) -> None:
        super().__init__()
        self.scaling, self.actor = scaling, actor

    def forward(self, fields: Tensor) -> Tensor:
        return 0.5 + 0.5 * torch.tanh(self.actor(self.scaling(fields))[:, :2])
