"""Roll good and bad policies out in many in-process swarms, and count the verdicts."""

import argparse
import json
import sys
import tempfile
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from uavmec.cli.arguments import declare_json, whole_number
from uavmec.errors import UserError


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cases",
        type=lambda text: text.split(","),
        metavar="A,B,...",
        help="of worse, greedy, parked, same, better, better-flight and nan (all)",
    )
    parser.add_argument("--runs", type=whole_number(1, 100_000), default=100, help="of each (100)")
    parser.add_argument("--seed", type=whole_number(0, 2**62), default=0, help="of the first (0)")
    parser.add_argument("--jobs", type=whole_number(1, 4096), help="at once (one for each core)")
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep the bundles in this new one")
    declare_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from uavmec.files import make_empty_folder
    from uavmec.study.drill import as_text, drill
    from uavmec.study.drill_cases import CASES

    names, out = list(dict.fromkeys(arguments.cases or CASES)), arguments.out
    if unknown := [name for name in names if name not in CASES]:
        raise UserError(f"--cases: there is no {unknown[0]!r}; choose from {', '.join(CASES)}")
    if out:
        make_empty_folder(out)
    seeds = range(arguments.seed, arguments.seed + arguments.runs)
    show = partial(print, file=sys.stderr, flush=True)
    with nullcontext(out) if out else tempfile.TemporaryDirectory() as folder:
        found = drill(names, seeds, Path(folder), arguments.jobs, show)
    print(json.dumps(found) if arguments.json else as_text(found))
    return 0
