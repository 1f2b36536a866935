import json
import subprocess
import time
from dataclasses import replace

import pytest
import torch
from safetensors.torch import save_file
from support import UAVMEC
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from trainings import needs_gpu, run, small_job, weights

from uavmec import UserError, __version__
from uavmec.cli.main import main
from uavmec.learn.checkpoint import read_checkpoint
from uavmec.learn.job import CHECKPOINT
from uavmec.learn.training import Training
from uavmec.policy.bundle import read_manifest


@pytest.mark.parametrize(
    ("kind", "algorithm", "varied"),
    [
        ("access", "matd3-any", []),
        ("access", "dsac", []),
        ("fleet", "maac", [["uavs.count=4"], ["uavs.height_m=60"]]),
        ("swarm", "maddpg+mfdqn", []),
    ],
)
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_a_run_that_is_stopped_twice_ends_on_the_same_bits(
    tmp_path, kind, algorithm, varied, device
):
    job = replace(small_job(kind, algorithm, varied), device=device)
    whole = run(job, tmp_path / "whole")
    for stop_at in (1, 57):
        assert run(job, tmp_path / "parts", stop_at).record["stopped_by"] == "interrupt"
    resumed = run(job, tmp_path / "parts")
    assert torch.equal(weights(whole), weights(resumed))
    assert whole.curve == resumed.curve and len(whole.curve) == 5
    assert not torch.equal(weights(whole), weights(run(replace(job, seed=4), tmp_path / "other")))


@needs_gpu
@pytest.mark.parametrize(("kind", "algorithm"), [("swarm", "dsac+mfac"), ("fleet", "maac")])
def test_a_run_goes_on_from_a_gpu_to_the_cpu(tmp_path, kind, algorithm):
    job = small_job(kind, algorithm)
    on_gpu = run(replace(job, device="cuda"), tmp_path, stop_at=48)
    loaded = Training(job, tmp_path, lambda line: None)
    loaded._resume()
    assert torch.equal(weights(on_gpu).cpu(), weights(loaded))
    assert run(job, tmp_path).record["steps"] == 100


def test_a_killed_run_resumes_to_the_same_bundle_and_log(tmp_path, capsys):
    words = ["train", "access", "--steps=500", "--seed=5", "--set=episode_slots=50"]
    words += [
        f"--learn={pair}" for pair in ("validation_episodes=4", "validations=5", "matd3.worlds=16")
    ]
    whole, killed = tmp_path / "whole", tmp_path / "killed"
    assert main([*words, f"--out={whole}"]) == 0
    often = "--learn=checkpoint_s=0.7"
    with subprocess.Popen([*UAVMEC, *words, often, f"--out={killed}"]) as training:
        while not (killed / CHECKPOINT).exists() and training.poll() is None:
            time.sleep(0.02)
        training.kill()
    assert main([*words, f"--out={killed}"]) == 2
    assert "--resume it" in capsys.readouterr().err
    assert main([*words, "--seed=6", f"--out={killed}", "--resume"]) == 2
    assert "whose seed differs" in capsys.readouterr().err
    assert main([*words, f"--out={killed}", "--resume"]) == 0
    assert "resuming on cpu after step" in capsys.readouterr().err
    manifest = read_manifest(killed)
    assert manifest.actors == read_manifest(whole).actors and manifest.training["best_step"] > 200
    assert (manifest.training["seed"], manifest.training["uavmec"]) == (5, __version__)
    assert not (killed / CHECKPOINT).exists()
    logs = [EventAccumulator(str(out / "tensorboard")).Reload() for out in (whole, killed)]
    costs = [[(one.step, one.value) for one in log.Scalars("validation/cost")] for log in logs]
    assert costs[0] == costs[1] and [step for step, _ in costs[0]] == list(range(0, 501, 100))
    text = logs[0].Tensors("configuration/text_summary")[0].tensor_proto.string_val[0]
    assert json.loads(text)["scenario"]["episode_slots"] == 50


def test_a_cut_or_foreign_or_newer_checkpoint_is_refused(tmp_path):
    run(small_job("access", None), tmp_path, stop_at=5)
    path = tmp_path / CHECKPOINT
    content = path.read_bytes()
    for kept in (0, 7, 100, len(content) - 1):
        path.write_bytes(content[:kept])
        with pytest.raises(UserError, match="damaged"):
            read_checkpoint(path)
    for about, message in ((None, "not a checkpoint"), ({"format": "2"}, "upgrade")):
        save_file({"weights": torch.zeros(1)}, path, about)
        with pytest.raises(UserError, match=message):
            read_checkpoint(path)
