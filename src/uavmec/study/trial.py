"""Running one trial, in a worker."""

import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from uavmec.arrays import Floats
from uavmec.policy.actors import Policy
from uavmec.provenance import versions
from uavmec.study.plan import Trial
from uavmec.worlds.base import World
from uavmec.worlds.contenders import prepare
from uavmec.worlds.evaluation import evaluate, make_world
from uavmec.worlds.figures import TERM_NAMES
from uavmec.worlds.fleet import FleetWorld

FORMAT = 1
_THROUGHPUT = TERM_NAMES.index("throughput_mb")
_TRACKED_EPISODES = 4
_MAX_TRACK_POINTS = 20_000


class Stopped(Exception):
    """The study was asked to stop. A training run has left its checkpoint."""


def run_trial(trial: Trial, folder: Path, should_stop: Callable[[], bool]) -> dict[str, Any]:
    """A learner's bundle, TensorBoard log and checkpoint go in `folder`."""
    result: dict[str, Any] = {"format": FORMAT, "trial": trial.identity(), "versions": versions()}
    if trial.job is None:
        return result | {
            "points": _test(trial, lambda one: prepare(trial.policy, one), should_stop)
        }

    from uavmec.learn.training import Training, training_cpu_s  # rules need no torch

    if trial.task == "time":
        return result | {"points": {trial.points[0].label: {"cpu_s": training_cpu_s(trial.job)}}}
    training = Training(trial.job, folder, lambda line: None)
    training.run(should_stop)
    if training.record["stopped_by"] == "interrupt":
        raise Stopped
    points = _test(trial, lambda one: (make_world(one), training.best_policy(one)), lambda: False)
    training.finish()
    return result | {"training": training.record, "curve": training.curve, "points": points}


def _test(
    trial: Trial, prepared: Callable[[Any], tuple[World, Policy]], should_stop: Callable[[], bool]
) -> dict[str, Any]:
    """On the episodes of `uavmec simulate --seed SEED`, which every method meets alike."""
    points = {}
    for point in trial.points:
        random.seed(trial.seed)  # for a user's class that draws from the global generators
        np.random.seed(trial.seed % 2**32)
        slots = point.scenario.episode_slots
        details = _Details(should_stop, tracks=point is trial.points[0])
        world, policy = prepared(point.scenario)
        figures = evaluate(
            world, policy, trial.seed, range(trial.episodes), slots, True, details.watch
        )
        del figures["slots_per_s"]
        points[point.label] = figures | details.figures(slots)
    return points


class _Details:
    """Each episode's throughput, or the UAVs' tracks in the first few."""

    def __init__(self, should_stop: Callable[[], bool], tracks: bool) -> None:
        self._should_stop, self._wants_tracks = should_stop, tracks
        self._throughputs_mb: list[Floats] = []
        self._tracks_m: list[Floats] = []
        self._batches = 0

    def watch(self, world: World) -> None:
        if self._should_stop():
            raise Stopped
        self._batches += world.slot == 1
        if not isinstance(world, FleetWorld):
            if world.slot == 1:
                self._throughputs_mb.append(np.zeros(len(world.slot_terms())))
            self._throughputs_mb[-1] += world.slot_terms()[:, _THROUGHPUT]
        elif self._wants_tracks and self._batches == 1:
            scenario = world.scenario
            if scenario.episode_slots * scenario.uavs.count <= _MAX_TRACK_POINTS:
                if world.slot == 1:
                    self._tracks_m.append(world.starts_m[:_TRACKED_EPISODES, :, :2])
                self._tracks_m.append(world.state.positions_m[:_TRACKED_EPISODES, :, :2].copy())

    def figures(self, slots: int) -> dict[str, Any]:
        if self._throughputs_mb:
            return {
                "episode_throughputs_mb": (np.concatenate(self._throughputs_mb) / slots).tolist()
            }
        # By slot, episode and UAV.
        return {"tracks_m": np.round(self._tracks_m, 1).tolist()} if self._tracks_m else {}
