"""Make the HTML report of a recorded run."""

import argparse
import json
from pathlib import Path

from uavmec.cli.arguments import declare_json

EXAMPLE = "uavmec report flight-1"


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="as `up --record` wrote it")
    parser.add_argument("--out", type=Path, metavar="DIR", help="for the report (DIR/report)")
    declare_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from uavmec.errors import UserError
    from uavmec.files import make_writable_folder
    from uavmec.study.recording import read_recording
    from uavmec.study.report import write_report
    from uavmec.study.run_report import RUN_FILE, run_report

    board, out = read_recording(arguments.folder), arguments.out or arguments.folder / "report"
    make_writable_folder(out)
    if any(out.iterdir()) and not (out / RUN_FILE).exists():
        raise UserError(f"{out} has other files in it; choose another --out")
    report, about = run_report(board), board.about
    repeat = {key: about[key] for key in ("policy", "seed", "slots")}
    write_report(report, repeat | {"scenario": json.dumps(about["scenario"])}, out, RUN_FILE)
    page = out / "report.html"
    print(json.dumps(report.figures | {"report": str(page)}) if arguments.json else f"wrote {page}")
    return 0
