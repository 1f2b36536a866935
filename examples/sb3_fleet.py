"""Train Stable-Baselines3's PPO on the PettingZoo environment, and write it as a bundle.

pip install stable-baselines3
python examples/sb3_fleet.py runs/ppo
uavmec compare fleet --methods runs/ppo,shipped
"""

import argparse
import itertools

import numpy as np
import stable_baselines3
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

import uavmec


class AgentsAsEnvs(VecEnv):
    """Each agent looks like an environment of its own, so that all share one policy."""

    def __init__(self, env):
        self.env, self.names = env, env.possible_agents
        first = self.names[0]
        super().__init__(len(self.names), env.observation_space(first), env.action_space(first))

    def reset(self):
        observations, _ = self.env.reset(seed=self._seeds[0])
        self._reset_seeds()
        return np.stack(list(observations.values()))

    def step_async(self, actions):
        self.actions = dict(zip(self.names, actions, strict=True))

    def step_wait(self):
        observations, rewards, *_ = self.env.step(self.actions)
        rows, over = np.stack(list(observations.values())), not self.env.agents
        infos = [{} for _ in rows]
        if over:  # an episode ends only by its time limit
            infos = [{"terminal_observation": row, "TimeLimit.truncated": True} for row in rows]
            rows = self.reset()
        return rows, np.array(list(rewards.values())), np.full(self.num_envs, over), infos

    def get_attr(self, attr_name, indices=None):
        return [getattr(self.env, attr_name)] * self.num_envs

    def set_attr(self, attr_name, value, indices=None):
        setattr(self.env, attr_name, value)

    def env_method(self, method_name, *args, indices=None, **kwargs):
        return [getattr(self.env, method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(self, wrapper_class, indices=None):
        return [False] * self.num_envs

    def close(self):
        self.env.close()


class Actor(torch.nn.Module):
    """From raw observations to the likeliest actions, so the normalisation goes in the bundle."""

    def __init__(self, model, normalised):
        super().__init__()
        self.body, self.head = model.policy.mlp_extractor.policy_net, model.policy.action_net
        self.edges = [0, *itertools.accumulate(model.action_space.nvec.tolist())]
        self.limit, seen = normalised.clip_obs, normalised.obs_rms
        self.register_buffer("mean", torch.tensor(seen.mean).float())
        self.register_buffer("spread", torch.tensor(seen.var + normalised.epsilon).sqrt().float())

    def forward(self, observations):
        scaled = ((observations - self.mean) / self.spread).clamp(-self.limit, self.limit)
        logits = self.head(self.body(scaled))
        heads = [logits[:, first:end] for first, end in itertools.pairwise(self.edges)]
        return torch.stack([head.argmax(dim=1) for head in heads], dim=1).float()


def train(out, steps, seed):
    torch.set_num_threads(1)
    scenario = uavmec.load_scenario("fleet")
    envs = VecNormalize(AgentsAsEnvs(uavmec.parallel_env(scenario)), gamma=0.97)
    settings = {"n_steps": 200, "batch_size": 500, "n_epochs": 5, "learning_rate": 2e-3}
    model = PPO("MlpPolicy", envs, gamma=0.97, ent_coef=0.01, seed=seed, device="cpu", **settings)
    model.learn(steps)
    record = {"learner": f"PPO of stable-baselines3 {stable_baselines3.__version__}"}
    record |= {"steps": steps, "seed": seed, "settings": settings}
    uavmec.export_bundle(out, scenario, uav=Actor(model, envs), training=record)
    return model, envs


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", help="the bundle's folder")
    parser.add_argument("--steps", type=int, default=1_500_000, help="of single UAVs")
    parser.add_argument("--seed", type=int, default=0)
    train(**vars(parser.parse_args()))
