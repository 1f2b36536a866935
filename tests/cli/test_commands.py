import json
import shutil
import subprocess
import sys

import pytest
from support import ROOT, assert_balanced

from uavmec.cli.main import COMMANDS, main


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_and_loads_nothing_heavy(command):
    script = (
        "import atexit, sys; from uavmec.cli.main import main;"
        "atexit.register(lambda: print('numpy' in sys.modules)); main()"
    )
    text = subprocess.check_output([sys.executable, "-c", script, command, "--help"], text=True)
    assert f"example:\n  uavmec {command} " in text and text.endswith("False\n")


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("swarm", {"queue_mb", "power_w", "throughput_mb", "completed_mb", "violations"}),
        ("fleet", {"delay_s", "energy_j"}),
    ],
)
def test_simulate_prints_one_json_object_or_a_table(capsys, kind, keys):
    words = ["simulate", kind, "--episodes", "2", "--slots", "9", "--seed", "3"]
    assert main([*words, "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures.keys() >= keys | {"cost", "slots_per_s"}
    assert_balanced(figures["ledger"])
    assert main(words) == 0
    assert f"{figures['cost']:.4f}" in capsys.readouterr().out


def test_a_trained_folder_is_a_policy(tmp_path, capsys):
    quick = ["--minutes", "0.02", "--learn", "validation_episodes=2", "--set", "episode_slots=20"]
    assert main(["train", "access", *quick, "--out", str(tmp_path), "--json"]) == 0
    shown = capsys.readouterr()
    assert json.loads(shown.out)["steps"] > 0 and "100%" in shown.err
    assert main(["simulate", "access", "--policy", str(tmp_path), "--episodes", "1"]) == 0


def test_training_keeps_off_a_bundle_that_exists(tmp_path, capsys):
    shutil.copytree(ROOT / "models" / "access", tmp_path / "mine")
    assert main(["train", "access", "--out", str(tmp_path / "mine")]) == 2
    assert "--overwrite" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("simulate nowhere.yaml", "nowhere.yaml"),
        ("simulate --set terminals.tracks=~$walk.csv", "walk.csv"),
        ("simulate --policy ~nobody-here", "no policy"),
        ("simulate --episodes 0", "--episodes"),
        ("simulate --seed -1", "--seed"),
        ("simulate --set terminals.count", "KEY=VALUE"),
        ("simulate --set terminals.arrivals=gone.csv", "gone.csv"),
        ("up --set uavs.cuont=2", "uavs.count"),
        ("up --speed 0", "--speed"),
        ("up --policy gone", "gone"),
        ("up --set terminals.arrivals=gone.csv", "gone.csv"),
        ("up --set terminals.count=5000", "over the limit"),
        ("train fleet --algo matd3-all", "mfac"),
        ("train --minutes nan", "--minutes"),
        ("hover", "simulate"),
    ],
)
def test_a_mistake_exits_2_with_one_line(capsys, words, named):
    assert main(words.split()) == 2
    shown = capsys.readouterr()
    assert shown.out == "" and shown.err.count("\n") == 1 and named in shown.err
