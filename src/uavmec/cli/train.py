"""Train a policy, and write the best one as a bundle."""

import argparse
import atexit
import gc
import json
import shlex
import sys
from functools import partial
from pathlib import Path

from uavmec.cli.arguments import declare_budget, declare_learning, declare_scenario, require_extra
from uavmec.errors import UserError
from uavmec.stopping import stop_signals

EXAMPLE = "uavmec train access --algo matd3-all --minutes 2 --out runs/access"
_DEFAULT_MINUTES = {"access": 2.0, "fleet": 5.0, "swarm": 10.0}


def declare(parser: argparse.ArgumentParser) -> None:
    declare_scenario(parser)
    parser.add_argument(
        "--algo",
        help="for terminals matd3-all, matd3, matd3-aln, matd3-ro, matd3-beta, maddpg, td3, dsac "
        "or matd3-any; for UAVs mfac, maac, mfdqn or mfac-paper; swarm trains both kinds",
    )
    declare_budget(parser, "", minutes="access 2, fleet 5, swarm 10")
    parser.add_argument("--out", type=Path, metavar="DIR", help="the bundle (runs/KIND-SEED)")
    earlier = parser.add_mutually_exclusive_group()
    earlier.add_argument("--overwrite", action="store_true", help="replace a run that is in DIR")
    earlier.add_argument("--resume", action="store_true", help="go on with a stopped run in DIR")
    declare_learning(parser, device="auto")


def run(arguments: argparse.Namespace) -> int:
    from uavmec.learn.algorithms import load_settings
    from uavmec.scenario.loading import load_scenario, note_unmet_faults

    scenario = load_scenario(arguments.scenario, arguments.overrides)
    note_unmet_faults(scenario)
    algorithm, settings = load_settings(scenario.kind, arguments.algo, arguments.learn)
    out = arguments.out or Path("runs", f"{scenario.kind}-{arguments.seed}")
    _check_out(out, arguments.overwrite, arguments.resume)
    require_extra("training")

    from uavmec.learn.job import Budget, Job
    from uavmec.learn.training import train

    atexit.register(gc.freeze)  # or Python's exit would search torch's objects for over a second
    minutes = arguments.minutes or _DEFAULT_MINUTES[scenario.kind]
    budget = Budget(steps=arguments.steps) if arguments.steps else Budget(seconds=60.0 * minutes)
    command = [
        "uavmec",
        "train",
        arguments.scenario,
        f"--algo={algorithm}",
        f"--seed={arguments.seed}",
    ]
    command += [f"--steps={arguments.steps}" if arguments.steps else f"--minutes={minutes:g}"]
    command += [f"--set={pair}" for pair in arguments.overrides]
    command += [f"--learn={pair}" for pair in arguments.learn]
    job = Job(scenario, settings, arguments.seed, budget, arguments.device, shlex.join(command))
    with stop_signals() as received:
        result = train(
            job,
            out,
            partial(print, file=sys.stderr, flush=True),
            lambda: bool(received),
            arguments.resume,
        )
    summary = (
        f"{out}: validation cost {result['cost']:.4f} "
        f"({result['baseline']} {result['baseline_cost']:.4f}, "
        f"untrained {result['untrained_cost']:.4f})"
    )
    if result["stopped_by"] == "interrupt":
        summary += "\nstopped early; the same command with --resume goes on from here"
    print(json.dumps({"out": str(out), **result}) if arguments.json else summary)
    return 128 + received[0] if received else 0


def _check_out(out: Path, overwrite: bool, resume: bool) -> None:
    from uavmec.learn.job import CHECKPOINT
    from uavmec.policy.bundle import MANIFEST, read_manifest

    stopped = (out / CHECKPOINT).exists()
    if stopped and not (overwrite or resume):
        raise UserError(
            f"{out} holds a stopped run; --resume it, --overwrite it, or choose another --out"
        )
    if (out / MANIFEST).exists():
        if not (overwrite or stopped):
            raise UserError(
                f"{out} holds a bundle already{', and no run to resume' * resume}; "
                "choose another --out, or --overwrite it"
            )
        read_manifest(out)  # some other program's manifest is not ours to replace
    elif out.exists() and not out.is_dir():
        raise UserError(f"--out {out} is a file; give a folder")
