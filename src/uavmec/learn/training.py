"""The training loop: it runs the learners, validates, and keeps the best policy."""

import copy
import ctypes
import functools
import math
import platform
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import nn

from uavmec.errors import RunError, UserError
from uavmec.files import make_writable_folder
from uavmec.learn.checkpoint import read_checkpoint, write_checkpoint
from uavmec.learn.export import export_actor
from uavmec.learn.job import CHECKPOINT, Job
from uavmec.learn.journal import Journal
from uavmec.learn.trainee import Trainee, sample_fields, torch_actor
from uavmec.learn.validation import Validation, Weights
from uavmec.policy.actors import Policy
from uavmec.policy.baselines import REFERENCE, baseline
from uavmec.policy.bundle import write_bundle
from uavmec.policy.loading import roles_of
from uavmec.provenance import versions
from uavmec.scenario.schema import Scenario
from uavmec.scenario.settings import flatten
from uavmec.worlds.evaluation import make_world

_VALIDATION_SHARE = 0.2  # of a time budget, at most
# In a budget of steps, a large validation waits longer for its turn, or it would outweigh them.
_STEPS_BETWEEN_VALIDATIONS, _VALIDATED_SLOTS_PER_STEP = (25, 100), 256
_UNTIMED_STEPS = 20  # they load the compiled code and fill the replay
_WIDE_LAYER = 256  # up to this, a second thread costs more than it gives
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # of malloc.h


def train(
    job: Job,
    out: Path,
    show: Callable[[str], None] = print,
    should_stop: Callable[[], bool] = lambda: False,
    resume: bool = False,
) -> dict[str, Any]:
    """Write the best policy to `out`, also when stopped early, and return the run's record.

    A run that is stopped leaves a checkpoint there, from which `resume` goes on.
    """
    training = Training(job, out, show)
    if should_stop():
        raise RunError("stopped before training began; nothing was written")
    if not resume:
        (out / CHECKPOINT).unlink(missing_ok=True)
    training.run(should_stop)
    training.finish()
    return training.record


def training_cpu_s(job: Job) -> float:
    """The processor time of a job's steps alone, with no start-up, validation or export."""
    trainees, steps = make_trainees(job), int(job.budget.steps)
    for step in range(-_UNTIMED_STEPS, steps):
        if step == 0:
            started_s = time.process_time()
        for trainee in trainees:
            trainee.step(lambda index: Policy(), max(step, 0) / steps)
    return time.process_time() - started_s


def make_trainees(job: Job) -> list[Trainee]:
    if job.device == "cuda" and not torch.cuda.is_available():
        raise UserError("--device cuda: torch sees no GPU here; use --device cpu")
    device = torch.device("cuda" if job.device != "cpu" and torch.cuda.is_available() else "cpu")
    _keep_freed_memory()
    torch.manual_seed(job.seed)
    variants = job.trained_on()
    trainees = [
        Trainee(role, job.scenario, variants, job.settings, job.seed, device)
        for role in roles_of(job.scenario)
    ]
    settings = [trainee.learner.settings for trainee in trainees]
    if max(max(*one.actor_layers, *one.critic_layers) for one in settings) <= _WIDE_LAYER:
        torch.set_num_threads(1)
    return trainees


def _keep_freed_memory() -> None:
    """glibc would hand each update's tensors back to the kernel, at a fifth of its time."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_TRIM_THRESHOLD, 256 << 20)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)


class Training:
    def __init__(self, job: Job, out: Path, show: Callable[[str], None]) -> None:
        self._job, self._out, self._show = job, out, show
        self._trainees = make_trainees(job)
        self._learners = [trainee.learner for trainee in self._trainees]
        make_writable_folder(out)
        scenario, scenarios = job.scenario, self._learners[0].variants.scenarios
        self._policy_for = functools.cache(lambda index: self._policy(scenarios[index]))
        self._validation = Validation(scenarios, job.seed, job.settings.validation_episodes)
        self._reference = baseline(REFERENCE[scenario.kind], scenario)
        self._samples = sample_fields(make_world(scenario), self._reference, job.seed)
        self._journal = Journal(out / "tensorboard", show)
        self.record: dict[str, Any] = {
            "command": job.command,
            **versions("torch"),
            "seed": job.seed,
            "device": self._learners[0].device.type,
            "baseline": REFERENCE[scenario.kind],
            "baseline_cost": self._validation.baseline_cost,
            "stopped_by": "budget",
            "steps": 0,
            "seconds": 0.0,
        }
        self._best: Weights = []
        self._validated, self._validating_s = 0, 0.0

    @property
    def curve(self) -> list[dict[str, float]]:
        """Each validation's figures, with the learners' mean losses since the one before."""
        return self._journal.curve

    def run(self, should_stop: Callable[[], bool]) -> None:
        try:
            if (self._out / CHECKPOINT).exists():
                self._resume()
            else:
                self._begin()
            self._loop(should_stop)
        finally:
            self._journal.close()

    def finish(self) -> None:
        self._write_bundle()
        if self.record["stopped_by"] != "interrupt":
            (self._out / CHECKPOINT).unlink(missing_ok=True)

    def best_policy(self, scenario: Scenario) -> Policy:
        actors = zip(self._learners, self._best_actors(scenario), strict=True)
        return Policy(**{learner.role: torch_actor(learner, actor) for learner, actor in actors})

    def _policy(self, scenario: Scenario) -> Policy:
        """It goes on changing as the learners learn."""
        return Policy(
            **{one.role: torch_actor(one, one.deployed(scenario)) for one in self._learners}
        )

    def _best_actors(self, scenario: Scenario) -> list[nn.Module]:
        actors = [copy.deepcopy(learner.deployed(scenario)) for learner in self._learners]
        for actor, weights in zip(actors, self._best, strict=True):
            actor.load_state_dict(weights)
        return actors

    def _begin(self) -> None:
        record = self.record
        self._journal.open(self._job.identity() | record, [])
        self._validate(None)
        record["untrained_cost"] = record["cost"]
        self._show(
            f"training on {record['device']}. Validation cost: {record['baseline']} "
            f"{record['baseline_cost']:.4f}, untrained {record['untrained_cost']:.4f}"
        )
        for trainee in self._trainees:
            if trainee.learner.settings.warm_start:
                trainee.warm_start(self._samples[trainee.learner.role], self._reference)
                self._validate("warm start")

    def _loop(self, should_stop: Callable[[], bool]) -> None:
        settings, budget, record = self._job.settings, self._job.budget, self.record
        slots = settings.validation_episodes * self._job.scenario.episode_slots
        least, most = _STEPS_BETWEEN_VALIDATIONS
        between = min(max(slots / _VALIDATED_SLOTS_PER_STEP, least), most)
        validations = min(settings.validations, budget.steps / between)
        saved_s, bundled_step = time.monotonic(), 0
        started_s = saved_s - record["seconds"]
        progress = budget.progress(record["seconds"], record["steps"])
        while progress < 1.0 and record["stopped_by"] == "budget":
            for trainee in self._trainees:
                trainee.step(self._policy_for, progress)
            now_s = time.monotonic()
            spent_s = now_s - started_s
            record["steps"], record["seconds"] = record["steps"] + 1, round(spent_s, 2)
            progress = budget.progress(spent_s, record["steps"])
            if all(learner.converged for learner in self._learners):
                record["stopped_by"] = "gradients"
            over = progress == 1.0 or record["stopped_by"] != "budget"
            affordable = budget.seconds == math.inf or (
                self._validating_s <= _VALIDATION_SHARE * spent_s
            )
            when = f"{progress:4.0%} {spent_s:5.0f} s"
            if over or (affordable and int(progress * validations) > self._validated):
                self._validated = int(progress * validations)
                self._validate(when)
                self._validating_s += time.monotonic() - now_s
            if over or not all(trainee.between_transitions for trainee in self._trainees):
                continue
            if should_stop():
                self._write_checkpoint()  # first, since a run left alone would not validate here
                record["stopped_by"] = "interrupt"
                self._validate(when)
            elif now_s > saved_s + settings.checkpoint_s:
                self._write_checkpoint()
                if record["best_step"] > bundled_step:
                    self._write_bundle()
                saved_s, bundled_step = time.monotonic(), record["best_step"]

    def _validate(self, when: str | None) -> None:
        statistics = {
            f"{learner.role} {name}": value
            for learner in self._learners
            for name, value in learner.take_statistics().items()
        }
        if not all(map(math.isfinite, statistics.values())):
            self._write_bundle()
            raise RunError(
                f"training diverged; {self._out} has the best policy before. Lower the rates"
            )
        actors = [learner.deployed(self._job.scenario) for learner in self._learners]
        weights = [copy.deepcopy(dict(actor.state_dict())) for actor in actors]
        figures, record = self._validation.figures(self._policy_for, weights), self.record
        if not self._best or figures["cost"] < record["cost"]:
            self._best = weights
            record |= {"cost": figures["cost"], "best_step": record["steps"]}
        record["statistics"] = record.get("statistics", {}) | statistics
        place = {"step": record["steps"], "episodes": round(self._trainees[0].episodes, 3)}
        self._journal.add(place, figures, statistics, record["cost"], when)

    def _write_bundle(self) -> None:
        graphs, job = {}, self._job
        for learner, actor in zip(self._learners, self._best_actors(job.scenario), strict=True):
            rows = learner.inputs_of(self._samples[learner.role])
            names = learner.inputs, learner.outputs, learner.choices
            graphs[learner.role] = export_actor(actor, *names, rows, learner.joint_agents)
        record = self.record | {"settings": job.settings.model_dump(mode="json")}
        write_bundle(self._out, graphs, job.scenario.model_dump(mode="json"), record)

    def _write_checkpoint(self) -> None:
        state = {
            "job": self._job.identity(),
            "trainees": [trainee.state() for trainee in self._trainees],
            "random": torch.get_rng_state(),
            "record": self.record,
            "curve": self.curve,
            "best": self._best,
            "validations": [self._validated, self._validating_s],
        }
        write_checkpoint(self._out / CHECKPOINT, state)

    def _resume(self) -> None:
        path = self._out / CHECKPOINT
        state = read_checkpoint(path)
        asked = dict(flatten(self._job.identity(), "", None))
        for key, (saved, _) in flatten(state["job"], "", None):
            if key not in asked or asked[key].value != saved:
                raise UserError(
                    f"{path} is of a run whose {key.removeprefix('settings.')} differs. "
                    f"Resume with its own command: {state['record']['command']}"
                )
        for trainee, saved in zip(self._trainees, state["trainees"], strict=True):
            trainee.restore(saved)
        torch.set_rng_state(state["random"])
        self.record |= state["record"] | {"device": self.record["device"]}
        self._best, (self._validated, self._validating_s) = state["best"], state["validations"]
        self._journal.open(self._job.identity() | self.record, state["curve"])
        self._show(f"resuming on {self.record['device']} after step {self.record['steps']:,}")
