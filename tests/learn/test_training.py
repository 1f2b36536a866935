import json
import signal
import subprocess

import numpy as np
import pytest
import torch
from support import UAVMEC, simulate

from uavmec import load_scenario
from uavmec.errors import RunError
from uavmec.learn import export
from uavmec.learn.settings import load_settings
from uavmec.learn.training import Budget, Job, train
from uavmec.policy.bundle import read_manifest


def trained(out, kind, steps, *pairs, changes=()):
    settings = load_settings(kind, None, ["validation_episodes=16", "validations=3", *pairs])[1]
    job = Job(load_scenario(kind, changes), settings, 1, Budget(steps=steps))
    return train(job, out)


def ratio(out, kind, baseline):
    found, rule = (
        simulate(load_scenario(kind), name, 64, delays=False) for name in (str(out), baseline)
    )
    return found["cost"] / rule["cost"]


def test_matd3_learns_to_beat_max_weight(tmp_path):
    record = trained(tmp_path, "access", 1000)
    assert record["untrained_cost"] > record["baseline_cost"]
    assert ratio(tmp_path, "access", "max-weight") < 0.97


def test_matd3_learns_with_the_joint_critic_too(tmp_path):
    trained(tmp_path, "access", 5000, "matd3.critic=joint")
    assert ratio(tmp_path, "access", "longest-queue") < 0.97


def test_mfac_learns_to_fly_to_the_stations(tmp_path):
    trained(tmp_path, "fleet", 1200)
    assert ratio(tmp_path, "fleet", "fupc") < 0.75


def test_in_swarm_both_kinds_start_warm_and_are_trained(tmp_path):
    warm = "matd3.warm_start=true", "mfac.warm_start=true"
    record = trained(tmp_path, "swarm", 40, *warm)
    assert record["statistics"]["terminal updates"] > 0 and record["statistics"]["uav updates"] > 0
    assert record["untrained_cost"] > 1.5 * record["baseline_cost"]
    assert ratio(tmp_path, "swarm", "follow") < 1.1


def test_a_seed_and_a_count_of_steps_repeat_exactly(tmp_path):
    for name in "ab":
        record = trained(tmp_path / name, "access", 400)
    assert record["best_step"] > 0
    assert read_manifest(tmp_path / "a").actors == read_manifest(tmp_path / "b").actors


def test_ctrl_c_keeps_the_best_policy_so_far(tmp_path):
    command = [*UAVMEC, "train", "access", "--steps=100000", "--learn=validations=200", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, f"--out={tmp_path}"], **pipes) as training:
        assert any("(best" in line for line in training.stderr)
        training.send_signal(signal.SIGINT)
        training.send_signal(signal.SIGINT)
        record = json.loads(training.communicate(timeout=120)[0])
    assert (training.returncode, record["stopped_by"]) == (130, "interrupt")
    assert read_manifest(tmp_path).training["cost"] == record["cost"] < record["untrained_cost"]


def test_export_refuses_a_graph_that_differs_from_torch(monkeypatch):
    rows, names = np.random.default_rng(0).random((50, 2)), ("a", "b")
    other = export._serialised(torch.nn.Linear(2, 2).eval(), torch.zeros(3, 2))
    monkeypatch.setattr(export, "_serialised", lambda actor, example: other)
    with pytest.raises(RunError, match="disagrees with torch"):
        export.export_actor(torch.nn.Linear(2, 2), names, names, None, rows)
