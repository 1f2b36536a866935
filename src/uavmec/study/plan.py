"""A study as a list of trials. Each is one method with one seed, tested at one or more points."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from uavmec import __version__
from uavmec.errors import UserError
from uavmec.learn.algorithms import ALGORITHMS, algorithm_names, load_settings
from uavmec.learn.job import Budget, Job
from uavmec.policy.baselines import baseline_names
from uavmec.policy.bundle import MANIFEST
from uavmec.policy.loading import SHIPPED, YARDSTICKS, bundle_folder, load_policy
from uavmec.scenario.loading import input_files, note_unmet_faults
from uavmec.scenario.schema import Scenario
from uavmec.user_code import names_code, source_file

MAX_TRIALS = 100_000
# Every report gives the gap to these. The first is the one that training measures itself against.
GAUGES = {
    "access": ("max-weight", "search", "priority", "local-only"),
    "fleet": ("fupc", "dp-plan", "local-only"),
    "swarm": ("follow", "search", "priority", "local-only"),
}


@dataclass(frozen=True)
class Point:
    label: str
    scenario: Scenario
    learn: tuple[str, ...] = ()  # where it is a learner's setting that is swept


@dataclass(frozen=True)
class Trial:
    method: str
    seed: int
    points: tuple[Point, ...]
    episodes: int
    job: Job | None  # None for a method that needs no training
    policy: str  # the method as a POLICY, with any path made absolute
    contents: tuple[str, ...]  # hashes of the files that it reads
    task: Literal["test", "time"] = "test"

    def identity(self) -> dict[str, Any]:
        """All that shapes the result."""
        return {
            "uavmec": __version__,
            "task": self.task,
            "method": self.method,
            "seed": self.seed,
            "episodes": self.episodes,
            "points": {one.label: one.scenario.model_dump(mode="json") for one in self.points},
            "training": self.job and self.job.identity(),
            "contents": self.contents,
        }

    def folder_name(self) -> str:
        """A result is found again by this name, so a changed trial never meets an old result."""
        digest = hashlib.sha256(json.dumps(self.identity()).encode()).hexdigest()
        name = re.sub(r"[^A-Za-z0-9+]+", "-", self.method)[-40:].strip("-")
        return f"{name}-{self.seed}-{digest[:12]}"


@dataclass(frozen=True)
class Effort:
    """What every method gets alike."""

    seeds: range
    budget: Budget
    episodes: int
    learn: tuple[str, ...] = ()
    device: str = "cpu"
    train_once: bool = False  # across the points, rather than for each


def is_learner(method: str) -> bool:
    return all(any(part in names for names in ALGORITHMS.values()) for part in method.split("+"))


def with_gauges(kind: str, methods: Iterable[str]) -> list[str]:
    return list(dict.fromkeys([*methods, *GAUGES[kind]]))


def plan_trials(
    methods: Sequence[str], points: Sequence[Point], effort: Effort, command: str
) -> list[Trial]:
    """Seed by seed, so that a study that is stopped early has whole pairs."""
    if len(methods) * len(points) * len(effort.seeds) > MAX_TRIALS:
        raise UserError(f"methods x points x seeds is over {MAX_TRIALS:,}; ask for fewer")
    if (effort.learn or points[0].learn) and not any(map(is_learner, methods)):
        raise UserError(
            "there is no learner among the methods to take a learner's setting; add one"
        )
    note_unmet_faults(*(one.scenario for one in points))
    inputs = tuple(
        map(_file_hash, sorted({path for one in points for path in input_files(one.scenario)}))
    )
    trials = []
    for method in methods:
        policy, contents = (method, ()) if is_learner(method) else _locate(method, points)
        together = effort.train_once or not is_learner(method)
        for group in [tuple(points)] if together else [(point,) for point in points]:
            for seed in effort.seeds:
                job = _job(method, seed, group, effort, command) if is_learner(method) else None
                trials.append(
                    Trial(method, seed, group, effort.episodes, job, policy, inputs + contents)
                )
    return sorted(trials, key=lambda trial: trial.seed)


def _job(method: str, seed: int, points: Sequence[Point], effort: Effort, command: str) -> Job:
    first = points[0]
    if any(point.learn != first.learn for point in points):
        raise UserError("a learner's setting needs a run for each value; leave out --train-once")
    kind = first.scenario.kind
    if not set(method.split("+")) <= set(algorithm_names(kind)):
        raise _unknown(method, kind)
    settings = load_settings(kind, method, [*effort.learn, *first.learn])[1]
    variants = tuple(dict.fromkeys(point.scenario for point in points)) if points[1:] else ()
    job = Job(first.scenario, settings, seed, effort.budget, effort.device, command, variants)
    if seed == effort.seeds[0]:  # refuse now what a worker would refuse later
        job.trained_on()
    return job


def _locate(method: str, points: Sequence[Point]) -> tuple[str, tuple[str, ...]]:
    """The method as any worker can load it, and the hashes of its files."""
    scenario = points[0].scenario
    if method in (*baseline_names(scenario.kind), *YARDSTICKS[scenario.kind]):
        return method, ()
    if names_code(method):
        module, _, title = method.rpartition(":")
        path = source_file(method)
        return f"{path if module.endswith('.py') else module}:{title}", (_file_hash(path),)
    folder = bundle_folder(method, scenario.kind)
    if not (method and (folder / MANIFEST).is_file()):
        raise _unknown(method, scenario.kind)
    for point in points:
        load_policy(method, point.scenario, central=True)
    return method if method == SHIPPED else str(folder.absolute()), (_file_hash(folder / MANIFEST),)


def _unknown(method: str, kind: str) -> UserError:
    names = [*algorithm_names(kind), SHIPPED, *baseline_names(kind), *YARDSTICKS[kind]]
    return UserError(
        f"no method {method!r} for {kind}; give a bundle's folder, FILE.py:CLASS, or one of: "
        f"{', '.join(names)}"
    )


def _file_hash(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}") from None
