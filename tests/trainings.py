"""Small training runs."""

import pytest
import torch

from uavmec import load_scenario
from uavmec.learn.algorithms import load_settings
from uavmec.learn.job import Budget, Job
from uavmec.learn.training import Training

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
# Replays that wrap round, and episodes that end in the middle of a UAV's move.
SMALL = {
    "matd3": [
        "worlds=4",
        "batch=8",
        "replay=900",
        "critic_head_start=5",
        "updates_per_step=0.7",
        "critic_updates=20",
    ],
    "mfac": ["worlds=4", "batch=8", "replay=300", "updates_per_step=1.5"],
}


def small_job(kind, algorithm, varied=()):
    sections = {"access": ["matd3"], "fleet": ["mfac"], "swarm": ["matd3", "mfac"]}[kind]
    pairs = [f"{section}.{pair}" for section in sections for pair in SMALL[section]]
    pairs += ["validation_episodes=2", "low_battery_fraction=0.5"]
    scenarios = [load_scenario(kind, ["episode_slots=22", *one]) for one in ([], *varied)]
    settings, variants = load_settings(kind, algorithm, pairs)[1], scenarios * bool(varied)
    return Job(scenarios[0], settings, 3, Budget(steps=100), "cpu", variants=tuple(variants))


def run(job, out, stop_at=None):
    training = Training(job, out, lambda line: None)
    training.run(lambda: bool(stop_at) and training.record["steps"] >= stop_at)
    return training


def weights(training):
    networks = [part for one in training._learners for part in one.networks().values()]
    return torch.cat([weight.flatten() for part in networks for weight in part.online.parameters()])
