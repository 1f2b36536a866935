"""The training loop: it runs the learners, validates, and keeps the best policy."""

import copy
import math
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from uavmec import __version__
from uavmec.errors import RunError, UserError
from uavmec.learn.export import export_actor
from uavmec.learn.settings import Settings
from uavmec.learn.trainee import Trainee, sample_fields, torch_actor
from uavmec.policy.actors import Policy
from uavmec.policy.baselines import REFERENCE, baseline
from uavmec.policy.bundle import write_bundle
from uavmec.policy.loading import roles_of
from uavmec.scenario.schema import Scenario
from uavmec.worlds.evaluation import evaluate, make_world

# Training episodes start at 2^40. Both are far from those that `simulate` runs under any seed.
_FIRST_VALIDATION_EPISODE = 2**41
_VALIDATION_SHARE = 0.2  # of a time budget, at most
_SAVE_EVERY_S = 60.0
_WIDE_LAYER = 256  # up to this, a second thread costs more than it gives


@dataclass(frozen=True)
class Budget:
    seconds: float = math.inf
    steps: float = math.inf


@dataclass(frozen=True)
class Job:
    scenario: Scenario
    settings: Settings
    seed: int
    budget: Budget
    device: str = "auto"
    command: str = ""


def train(
    job: Job,
    out: Path,
    show: Callable[[str], None] = print,
    should_stop: Callable[[], bool] = lambda: False,
) -> dict[str, Any]:
    """Write the best policy to `out`, also when stopped early, and return the run's record."""
    training = _Training(job, out, show)
    if should_stop():
        raise RunError("stopped before training began; nothing was written")
    training.run(should_stop)
    training.save()
    return training.record


def _pick_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise UserError("--device cuda: torch sees no GPU here; use --device cpu")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def _check_writable(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        raise UserError(
            f"{out} cannot be written: {error.strerror}; choose another --out"
        ) from None


class _Training:
    def __init__(self, job: Job, out: Path, show: Callable[[str], None]) -> None:
        self._job, self._out, self._show = job, out, show
        scenario, settings, device = job.scenario, job.settings, _pick_device(job.device)
        self._world = make_world(scenario)
        _check_writable(out)
        torch.manual_seed(job.seed)
        self._trainees = [
            Trainee(role, scenario, settings, job.seed, device) for role in roles_of(scenario)
        ]
        learners = [trainee.learner for trainee in self._trainees]
        layers = [(*one.settings.actor_layers, *one.settings.critic_layers) for one in learners]
        if max(map(max, layers)) <= _WIDE_LAYER:
            torch.set_num_threads(1)
        self._policy = Policy(**{one.role: torch_actor(one) for one in learners})
        reference = baseline(REFERENCE[scenario.kind], scenario)
        self._samples = sample_fields(self._world, reference, job.seed)
        self.record: dict[str, Any] = {
            "command": job.command,
            "uavmec": __version__,
            "seed": job.seed,
            "device": device.type,
            "baseline": REFERENCE[scenario.kind],
            "baseline_cost": self._cost(reference),
            "untrained_cost": self._cost(self._policy),
            "stopped_by": "budget",
            "steps": 0,
        }
        self._keep(self.record["untrained_cost"])
        show(
            f"training on {device.type}. Validation cost: {self.record['baseline']} "
            f"{self.record['baseline_cost']:.4f}, untrained {self.record['untrained_cost']:.4f}"
        )
        for trainee in self._trainees:
            if trainee.learner.settings.warm_start:
                trainee.warm_start(self._samples[trainee.learner.role], reference)
                self._validate("warm start")

    def run(self, should_stop: Callable[[], bool]) -> None:
        budget, record = self._job.budget, self.record
        validations = min(self._job.settings.validations, budget.steps / 100.0)
        started_s = saved_s = time.monotonic()
        progress, validated, validating_s, saved_step, over = 0.0, 0, 0.0, 0, False
        while not over:
            for trainee in self._trainees:
                trainee.step(self._policy, progress)
            now_s = time.monotonic()
            spent_s = now_s - started_s
            record["steps"], record["seconds"] = record["steps"] + 1, round(spent_s, 1)
            progress = min(max(spent_s / budget.seconds, record["steps"] / budget.steps), 1.0)
            if all(trainee.learner.converged for trainee in self._trainees):
                record["stopped_by"] = "gradients"
            elif should_stop():
                record["stopped_by"] = "interrupt"
            over = progress == 1.0 or record["stopped_by"] != "budget"
            affordable = budget.seconds == math.inf or validating_s <= _VALIDATION_SHARE * spent_s
            if over or (affordable and int(progress * validations) > validated):
                validated = int(progress * validations)
                self._validate(f"{progress:4.0%} {spent_s:5.0f} s")
                validating_s += time.monotonic() - now_s
            if not over and record["best_step"] > saved_step and now_s > saved_s + _SAVE_EVERY_S:
                self.save()
                saved_s, saved_step = now_s, record["best_step"]

    def save(self) -> None:
        graphs = {}
        for trainee, actor in zip(self._trainees, self._best, strict=True):
            learner = trainee.learner
            rows = learner.inputs_of(self._samples[learner.role])
            names = learner.inputs, learner.outputs, learner.choices
            graphs[learner.role] = export_actor(actor, *names, rows)
        scenario, settings = self._job.scenario, self._job.settings
        record = self.record | {"settings": settings.model_dump(mode="json")}
        write_bundle(self._out, graphs, scenario.model_dump(mode="json"), record)

    def _cost(self, policy: Policy) -> float:
        first, job = _FIRST_VALIDATION_EPISODE, self._job
        episodes = range(first, first + job.settings.validation_episodes)
        slots = job.scenario.episode_slots
        return float(evaluate(self._world, policy, job.seed, episodes, slots, delays=False)["cost"])

    def _keep(self, cost: float) -> None:
        self._best = [copy.deepcopy(trainee.learner.deployed()) for trainee in self._trainees]
        self.record |= {"cost": cost, "best_step": self.record["steps"]}

    def _validate(self, when: str) -> None:
        statistics = {
            f"{learner.role} {name}": float(value)
            for learner in (trainee.learner for trainee in self._trainees)
            for name, value in {
                "updates": torch.tensor(learner.updates),
                **learner.statistics,
            }.items()
        }
        if not np.isfinite(list(statistics.values())).all():
            self.save()
            raise RunError(
                f"training diverged; {self._out} has the best policy before. Lower the rates"
            )
        cost = self._cost(self._policy)
        if cost < self.record["cost"]:
            self._keep(cost)
        self.record["statistics"] = statistics
        details = ", ".join(
            f"{name} {value:.{6 if 'updates' in name else 3}g}"
            for name, value in statistics.items()
        )
        self._show(f"{when}  cost {cost:.4f} (best {self.record['cost']:.4f})  {details}")
