"""XuanCe's MATD3, with the settings that it ships for MPE and the sizes of `shapes`."""

import tempfile

import numpy as np
import torch
from gymnasium.spaces import Box
from xuance import get_arguments
from xuance.torch.agents import MATD3_Agents

from benchmarks.speed.peers import shapes
from benchmarks.speed.timing import time_when_asked

torch.set_num_threads(1)
random = np.random.default_rng(1)


def for_each(*shape):
    return {name: random.random((1, *shape), np.float32) for name in shapes.NAMES}


with tempfile.TemporaryDirectory() as logs:
    config = get_arguments("matd3", "mpe", "simple_spread_v3")
    vars(config).update(
        device="cpu",
        log_dir=logs,
        model_dir=logs,
        parallels=1,
        buffer_size=shapes.REPLAY_ROWS,
        batch_size=shapes.BATCH,
        actor_hidden_size=shapes.LAYERS,
        critic_hidden_size=shapes.LAYERS,
        actor_update_delay=shapes.POLICY_DELAY,
        activation="relu",
    )
    agent = MATD3_Agents(
        config,
        num_agents=shapes.AGENTS,
        agent_keys=shapes.NAMES,
        observation_space=dict.fromkeys(shapes.NAMES, Box(0, 1, (shapes.OBSERVED,))),
        action_space=dict.fromkeys(shapes.NAMES, Box(0, 1, (shapes.ACTIONS,))),
    )
    for _ in range(shapes.REPLAY_ROWS):
        agent.memory.store(
            obs=for_each(shapes.OBSERVED),
            obs_next=for_each(shapes.OBSERVED),
            actions=for_each(shapes.ACTIONS),
            rewards=for_each(),
            terminals=dict.fromkeys(shapes.NAMES, np.zeros(1, bool)),
            agent_mask=dict.fromkeys(shapes.NAMES, np.ones(1, bool)),
        )
    time_when_asked(lambda: agent.learner.update(agent.memory.sample()))
