import runpy

import numpy as np
import pytest
import torch
from support import ROOT, simulate

import uavmec
from uavmec.policy.loading import load_policy


def test_the_example_trains_ppo_and_its_bundle_acts_as_ppo_does(tmp_path):
    model, envs = runpy.run_path(ROOT / "examples" / "sb3_fleet.py")["train"](tmp_path, 100_000, 0)
    scenario = uavmec.load_scenario("fleet")
    envs.training = False
    scaled = envs.reset()
    acted = load_policy(str(tmp_path), scenario).steer(envs.get_original_obs())
    assert np.array_equal(acted, model.predict(scaled, deterministic=True)[0])
    learned, idle = (simulate(scenario, name, 32)["cost"] for name in (str(tmp_path), "local-only"))
    assert learned < 0.95 * idle


def test_a_terminal_actor_is_exported_and_nothing_is_replaced_unasked(tmp_path):
    class LongestQueue(torch.nn.Module):
        def forward(self, rows):
            return torch.cat([rows[:, 2:3], rows[:, 2:3]], dim=1) / 1024

    scenario = uavmec.load_scenario("access", ["episode_slots=20"])
    uavmec.export_bundle(tmp_path, scenario, terminal=LongestQueue())
    found, rule = (simulate(scenario, name, 8)["cost"] for name in (str(tmp_path), "longest-queue"))
    assert found == pytest.approx(rule, rel=0.01)
    with pytest.raises(uavmec.UserError, match="overwrite=True"):
        uavmec.export_bundle(tmp_path, scenario, terminal=LongestQueue())
    with pytest.raises(uavmec.UserError, match="takes the actors: terminal"):
        uavmec.export_bundle(tmp_path / "other", scenario, uav=LongestQueue())
