"""Helpers that the tests share."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from uavmec.worlds.contenders import prepare
from uavmec.worlds.evaluation import evaluate, make_world

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
UAVMEC = [sys.executable, "-c", "import sys; from uavmec.cli.main import main; sys.exit(main())"]


def needs(path):
    return pytest.mark.skipif(not path.exists(), reason=f"{path.name} is not beside the checkout")


def simulate(scenario, policy, episodes=1, slots=None, seed=0, delays=True):
    named = isinstance(policy, str)
    world, policy = prepare(policy, scenario) if named else (make_world(scenario), policy)
    slots = slots or scenario.episode_slots
    return evaluate(world, policy, seed, range(episodes), slots, delays)


def run_json(*words):
    done = subprocess.run([*UAVMEC, *map(str, words), "--json"], capture_output=True, timeout=400)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def assert_balanced(ledger):
    arrived, *fates = ledger.values()
    assert list(ledger) == ["arrived_mb", "completed_mb", "queued_mb", "dropped_mb", "lost_mb"]
    assert arrived > 0
    assert sum(fates) == pytest.approx(arrived, rel=1e-9)


def assert_same_figures(found, expected):
    assert "cost" in expected
    for key, value in expected.items():
        if isinstance(value, str):
            assert found[key] == value
        elif key != "slots_per_s":
            assert found[key] == pytest.approx(value, rel=1e-9, abs=1e-9), key
