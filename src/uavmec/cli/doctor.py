"""Say what is installed, what is missing, and how to get it."""

import argparse
import json

from uavmec.cli.arguments import declare_json

EXAMPLE = "uavmec doctor --json"


def declare(parser: argparse.ArgumentParser) -> None:
    declare_json(parser)


def run(arguments: argparse.Namespace) -> int:
    """It exits 1 if anything is broken, but not for what is only missing."""
    from uavmec.cli.examination import examine

    findings = examine()
    if arguments.json:
        print(json.dumps({"findings": [one._asdict() for one in findings]}))
    else:
        for name, state, detail, remedy in findings:
            print(f"{state:<8}{name}: {detail}" + f"\n{'':<8}{remedy}" * (state != "ok"))
    return int(any(one.state == "broken" for one in findings))
