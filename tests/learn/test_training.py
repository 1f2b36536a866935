import json
import signal
import subprocess

import numpy as np
import pytest
import torch
from support import UAVMEC, simulate

from uavmec import load_scenario
from uavmec.errors import RunError, UserError
from uavmec.learn import export
from uavmec.learn.algorithms import load_settings
from uavmec.learn.job import Budget, Job
from uavmec.learn.training import Training, train
from uavmec.policy.bundle import read_manifest
from uavmec.policy.loading import load_policy


def job(kind, algorithm, steps, *pairs):
    settings = load_settings(kind, algorithm, ["validation_episodes=16", "validations=3", *pairs])[
        1
    ]
    return Job(load_scenario(kind), settings, 1, Budget(steps=steps))


def trained(out, kind, steps, *pairs, algorithm=None):
    return train(job(kind, algorithm, steps, *pairs), out)


def ratio(out, kind, baseline):
    found, rule = (
        simulate(load_scenario(kind), name, 64, delays=False) for name in (str(out), baseline)
    )
    return found["cost"] / rule["cost"]


def test_matd3_learns_to_beat_max_weight(tmp_path):
    record = trained(tmp_path, "access", 1000)
    assert record["untrained_cost"] > record["baseline_cost"]
    assert ratio(tmp_path, "access", "max-weight") < 0.97


@pytest.mark.parametrize(
    ("kind", "algorithm", "steps", "pairs", "rule", "at_most"),
    [
        ("access", "matd3", 700, [], "max-weight", 0.97),
        ("access", "matd3-aln", 700, [], "max-weight", 0.97),
        ("access", "matd3-ro", 700, [], "max-weight", 0.97),
        ("access", "matd3-beta", 700, [], "max-weight", 0.97),
        ("access", "maddpg", 700, [], "max-weight", 0.97),
        ("access", "dsac", 700, [], "max-weight", 0.97),
        ("access", "matd3-all", 4000, ["matd3.critic=joint"], "longest-queue", 0.97),
        ("fleet", "maac", 600, [], "fupc", 0.8),
        ("fleet", "mfdqn", 800, [], "fupc", 0.75),
    ],
)
@pytest.mark.slow
def test_each_learner_learns_to_beat_a_rule(tmp_path, kind, algorithm, steps, pairs, rule, at_most):
    training, scenario = (
        Training(job(kind, algorithm, steps, *pairs), tmp_path, print),
        load_scenario(kind),
    )

    def cost(policy):
        return simulate(scenario, policy, 64, delays=False)["cost"]

    training.run(lambda: False)
    assert training.record["untrained_cost"] > 1.1 * training.record["baseline_cost"]
    assert cost(training.best_policy(scenario)) < at_most * cost(rule)


@pytest.mark.slow
def test_td3_learns_and_its_central_bundle_runs_only_where_it_fits(tmp_path):
    trained(tmp_path, "access", 1500, algorithm="td3")
    assert ratio(tmp_path, "access", "random") < 0.9
    assert read_manifest(tmp_path).format == 2
    with pytest.raises(UserError, match="simulator only"):
        load_policy(str(tmp_path), load_scenario("access"))
    with pytest.raises(UserError, match="takes 10 terminals, but the scenario has 20"):
        simulate(load_scenario("access", ["terminals.count=20"]), str(tmp_path))


@pytest.mark.slow
def test_mfac_learns_to_fly_to_the_stations(tmp_path):
    trained(tmp_path, "fleet", 800)
    assert ratio(tmp_path, "fleet", "fupc") < 0.75
    written = json.loads((tmp_path / "manifest.json").read_text())
    assert written["format"] == 1 and "joint_agents" not in written["actors"]["uav"]


def test_in_swarm_both_kinds_start_warm_and_are_trained(tmp_path):
    warm = "matd3.warm_start=true", "mfac.warm_start=true"
    record = trained(tmp_path, "swarm", 40, *warm)
    assert record["statistics"]["terminal updates"] > 0 and record["statistics"]["uav updates"] > 0
    assert record["untrained_cost"] > 1.5 * record["baseline_cost"]
    assert ratio(tmp_path, "swarm", "follow") < 1.1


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
    other = export._serialised(torch.nn.Linear(2, 2).eval(), torch.zeros(3, 2), 1)
    monkeypatch.setattr(export, "_serialised", lambda *given: other)
    with pytest.raises(RunError, match="disagrees with torch"):
        export.export_actor(torch.nn.Linear(2, 2), names, names, None, rows)
