"""Fit a scenario's channel to a measured path-loss log."""

import argparse
import json
import math
from typing import Any

from uavmec.cli.arguments import declare_json

EXAMPLE = "uavmec channel fit drive.csv"


def _dbm(text: str) -> float:
    try:
        dbm = float(text)
    except ValueError:
        dbm = math.nan
    if not -100.0 <= dbm <= 100.0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from -100 to 100")
    return dbm


def declare(parser: argparse.ArgumentParser) -> None:
    actions: Any = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    text = "Fit the exponent and the shadowing, and say so if the fit is poor."
    fit = actions.add_parser("fit", help=text, description=text, example=EXAMPLE)
    fit.add_argument("log", metavar="LOG.csv", help="with distance_m and path_loss_db columns")
    fit.add_argument("--tx-dbm", type=_dbm, help="the power sent, for a log of rssi_dbm")
    declare_json(fit)


def run(arguments: argparse.Namespace) -> int:
    from uavmec.resources import user_path
    from uavmec.study.channel_fit import fit_channel, fit_text

    fit = fit_channel(user_path(arguments.log), arguments.tx_dbm)
    print(json.dumps(fit) if arguments.json else fit_text(fit))
    return 0
