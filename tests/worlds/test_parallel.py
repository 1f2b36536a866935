import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test
from support import simulate

import uavmec
from uavmec.policy.actors import Actor, Policy

KINDS = ["access", "fleet", "swarm"]


@pytest.mark.parametrize("kind", KINDS)
def test_pettingzoo_accepts_the_environment(kind):
    parallel_api_test(uavmec.parallel_env(kind, ["episode_slots=20"]), num_cycles=50)
    parallel_seed_test(lambda: uavmec.parallel_env(kind), num_cycles=20)


@pytest.mark.parametrize("kind", KINDS)
def test_rewards_add_up_to_the_simulators_cost(kind):
    env, rewards = uavmec.parallel_env(kind, ["episode_slots=25"]), []
    env.reset(seed=6)
    while env.agents:
        actions = {name: [1, 2, 3] if "uav" in name else [0.5, 0.5] for name in env.agents}
        observations, reward, *_ = env.step(actions)
        assert all(env.observation_space(name).contains(row) for name, row in observations.items())
        rewards += reward.values()
    policy = Policy(
        Actor("", lambda rows: np.full((len(rows), 2), 0.5)),
        Actor("", lambda rows: np.tile([1, 2, 3], (len(rows), 1))),
    )
    assert -np.mean(rewards) == pytest.approx(simulate(env.scenario, policy, seed=6)["cost"])
