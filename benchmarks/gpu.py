"""Training on a GPU beside training on the same machine's CPU: `python -m benchmarks.gpu`."""

import os
import sys
import tempfile
from functools import partial

import torch

from benchmarks.speed import programs
from benchmarks.speed.rows import Row, number
from benchmarks.speed.timing import per_second
from uavmec import load_scenario
from uavmec.learn.algorithms import load_settings
from uavmec.learn.job import Budget, Job
from uavmec.learn.training import make_trainees
from uavmec.policy.baselines import REFERENCE, baseline

_DEVICES = ("cuda", "cpu")
_WIDE = [f"matd3.{part}_layers=[256,256]" for part in ("actor", "critic")] + ["matd3.batch=256"]
# Each has the steps of a whole command.
_CASES = {
    "`fleet`, `mfac-paper`": ("fleet", "mfac-paper", [], 3000),
    "`access`, two layers of 256, batch 256": ("access", "matd3-all", _WIDE, 1000),
    "`access`": ("access", "matd3-all", [], 3000),
    "`fleet`": ("fleet", "mfac", [], 1000),
    "`swarm`": ("swarm", "matd3-all+mfac", [], 1000),
}
_THREADS = torch.get_num_threads()
_WARM_UP_STEPS = 300


def steps_per_s(kind: str, algorithm: str, pairs: list[str], device: str) -> float:
    torch.set_num_threads(_THREADS)  # as a new process has them
    scenario, settings = load_scenario(kind), load_settings(kind, algorithm, pairs)[1]
    trainees = make_trainees(Job(scenario, settings, 77, Budget(), device))
    others = baseline(REFERENCE[kind], scenario)

    def step() -> None:
        for trainee in trainees:
            trainee.step(lambda variant: others, 0.5)

    for _ in range(_WARM_UP_STEPS):
        step()
    return per_second(step)


def command_s(kind: str, algorithm: str, pairs: list[str], steps: int, device: str) -> float:
    with tempfile.TemporaryDirectory() as out:
        words = ["train", kind, f"--algo={algorithm}", f"--steps={steps}", f"--device={device}"]
        words += [f"--out={out}", *(f"--learn={pair}" for pair in pairs)]
        return programs.run([sys.executable, "-m", "uavmec", *words]).seconds


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit("torch sees no GPU here")
    cores = len(os.sched_getaffinity(0))
    print(f"{torch.cuda.get_device_name()}, {cores} cores, torch {torch.__version__}\n")
    print(Row("Training", "Measured", "GPU", "CPU", "Ratio").line())
    print(Row(*["---"] * 5).line())
    for name, (*job, steps) in _CASES.items():
        gpu, cpu = map(partial(steps_per_s, *job), _DEVICES)
        print(Row(name, "steps a second", *map(number, (gpu, cpu, gpu / cpu))).line(), flush=True)
        gpu, cpu = map(partial(command_s, *job, steps), _DEVICES)
        what = f"seconds of `train --steps {steps}`"
        print(Row("", what, *map(number, (gpu, cpu, cpu / gpu))).line(), flush=True)


if __name__ == "__main__":
    main()
