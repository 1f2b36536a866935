"""AgileRL's MATD3, with the sizes of `shapes`."""

import torch
from agilerl.algorithms import MATD3
from agilerl.components.replay_buffer import ReplayBuffer
from gymnasium.spaces import Box
from tensordict import TensorDict

from benchmarks.speed.peers import shapes
from benchmarks.speed.timing import time_when_asked

torch.set_num_threads(1)
torch.manual_seed(1)


def for_each(width, scale=1.0):
    return {name: scale * torch.rand(shapes.REPLAY_ROWS, width) for name in shapes.NAMES}


first, second = shapes.LAYERS
agent = MATD3(
    [Box(0, 1, (shapes.OBSERVED,))] * shapes.AGENTS,
    [Box(0, 1, (shapes.ACTIONS,))] * shapes.AGENTS,
    shapes.NAMES,
    net_config={
        "encoder_config": {"hidden_size": [first]},
        "head_config": {"hidden_size": [second]},
    },
    batch_size=shapes.BATCH,
    policy_freq=shapes.POLICY_DELAY,
)
replay = ReplayBuffer(shapes.REPLAY_ROWS)
rows = {
    "obs": for_each(shapes.OBSERVED),
    "next_obs": for_each(shapes.OBSERVED),
    "action": for_each(shapes.ACTIONS),
    "reward": for_each(1),
    "done": for_each(1, scale=0.0),
}
replay.add(TensorDict(rows, batch_size=[shapes.REPLAY_ROWS]))
time_when_asked(lambda: agent.learn(replay.sample(shapes.BATCH)))
