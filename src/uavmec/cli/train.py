"""Train a policy, and write the best one as a bundle."""

import argparse
import importlib.util
import json
import shlex
import sys
from functools import partial
from pathlib import Path

from uavmec.cli.arguments import declare_scenario, positive_number, whole_number
from uavmec.errors import RunError, UserError
from uavmec.stopping import stop_signals

EXAMPLE = "uavmec train access --algo matd3-all --minutes 2 --out runs/access"
_DEFAULT_MINUTES = {"access": 2.0, "fleet": 5.0, "swarm": 10.0}


def declare(parser: argparse.ArgumentParser) -> None:
    declare_scenario(parser)
    parser.add_argument(
        "--algo",
        help="matd3-all for terminals (or matd3, matd3-aln, matd3-ro, matd3-beta), mfac for UAVs "
        "(or mfac-paper); swarm trains both kinds",
    )
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument(
        "--minutes", type=positive_number, help="time to train (access 2, fleet 5, swarm 10)"
    )
    budget.add_argument(
        "--steps", type=whole_number(1), help="slots of the batched worlds instead; repeatable"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="the bundle (runs/KIND-SEED)")
    parser.add_argument("--overwrite", action="store_true", help="replace a bundle that is in DIR")
    parser.add_argument(
        "--learn",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a learner's setting, such as matd3.warm_start=true; may be repeated",
    )
    parser.add_argument(
        "--device", choices=("auto", "cpu", "cuda"), default="auto", help="auto takes a GPU if any"
    )


def run(arguments: argparse.Namespace) -> int:
    from uavmec.learn.settings import load_settings
    from uavmec.scenario.loading import load_scenario

    scenario = load_scenario(arguments.scenario, arguments.overrides)
    algorithm, settings = load_settings(scenario.kind, arguments.algo, arguments.learn)
    out = arguments.out or Path("runs", f"{scenario.kind}-{arguments.seed}")
    _check_out(out, arguments.overwrite)
    for module in ("torch", "onnx", "onnxscript"):
        if importlib.util.find_spec(module) is None:
            raise RunError(
                f"training needs {module}. In the checkout run `make train-setup`, "
                "or `pip install '.[train]'`"
            )

    from uavmec.learn.training import Budget, Job, train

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
            job, out, partial(print, file=sys.stderr, flush=True), lambda: bool(received)
        )
    summary = (
        f"{out}: validation cost {result['cost']:.4f} "
        f"({result['baseline']} {result['baseline_cost']:.4f}, "
        f"untrained {result['untrained_cost']:.4f})"
    )
    print(json.dumps({"out": str(out), **result}) if arguments.json else summary)
    return 128 + received[0] if received else 0


def _check_out(out: Path, overwrite: bool) -> None:
    from uavmec.policy.bundle import MANIFEST, read_manifest

    if (out / MANIFEST).exists():
        if not overwrite:
            raise UserError(
                f"{out} holds a bundle already; choose another --out, or --overwrite it"
            )
        read_manifest(out)  # some other program's manifest is not ours to replace
    elif out.exists() and not out.is_dir():
        raise UserError(f"--out {out} is a file; give a folder")
