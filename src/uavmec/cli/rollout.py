"""Try a new policy version in a running swarm, and manage its versions."""

import argparse
import json
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uavmec.cli import drill
from uavmec.cli.arguments import declare_json, declare_pairs, declare_scenario

if TYPE_CHECKING:
    from uavmec.rollout.orders import Operator

EXAMPLE = "uavmec rollout start runs/access --wait"
_POLL_S = 0.5
_ACTIONS = {
    "start": ("Try a bundle: gate, shadow, canary, then the whole swarm.", "runs/access --wait"),
    "status": ("Show the stable versions, and the rollout under way.", "--json"),
    "abort": ("End the rollout under way, with no verdict.", "--reason 'wrong bundle'"),
    "promote": ("Make the candidate stable by hand, on the record.", "--reason 'tested apart'"),
    "rollback": ("Reject the candidate, or else the stable version.", "--role terminal"),
    "history": ("Show all that has happened to versions.", "--home site"),
    "rotate": ("Replace the operator's and the ground's signing keys.", ""),
}


def declare(parser: argparse.ArgumentParser) -> None:
    actions: Any = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    def add(name: str, text: str | None, example: str) -> Any:
        example = f"uavmec rollout {name} {example}".strip()
        return actions.add_parser(name, help=text, description=text, example=example)

    for name, (text, example) in _ACTIONS.items():
        _declare_action(name, add(name, text, example))
    keys = add("keys", "Make the keys for nodes that you start yourself.", "site.yaml --home site")
    declare_scenario(keys)
    keys.add_argument("--home", type=Path, required=True, metavar="DIR", help="where they go")
    drill.declare(add("drill", drill.__doc__, "--cases worse,better --runs 10"))


def _declare_action(name: str, parser: argparse.ArgumentParser) -> None:
    if name == "start":
        parser.add_argument("bundle", metavar="BUNDLE", help="its folder")
        declare_pairs(parser, "--set", "a setting of the trial, such as max_pairs=200", "overrides")
        parser.add_argument("--again", action="store_true", help="although it was rolled back")
        parser.add_argument(
            "--wait", action="store_true", help="for the verdict; exits 1 unless it is promoted"
        )
    if name in ("start", "rollback"):
        parser.add_argument("--role", choices=("terminal", "uav"), help="where there are both")
    if name not in ("status", "history"):
        parser.add_argument("--reason", type=_reason, default="", help="for the history")
    parser.add_argument(
        "--home", type=Path, metavar="DIR", help="with the operator's key (the running swarm's)"
    )
    parser.add_argument("--namespace", type=_namespace, help="of the swarm (/uavmec)")
    parser.add_argument(
        "--network", action="store_true", help="use your own DDS settings, and not loopback"
    )
    declare_json(parser)


def _reason(text: str) -> str:
    if len(text) > 1_000:
        raise argparse.ArgumentTypeError("it is over the limit of 1,000 letters")
    return text.encode(errors="replace").decode()


def _namespace(text: str) -> str:
    parts = text.strip("/").split("/")
    if not all(part.isascii() and part.isidentifier() for part in parts):
        raise argparse.ArgumentTypeError(f"{text!r} is not a ROS namespace, such as /uavmec_2")
    return f"/{'/'.join(parts)}"


def run(arguments: argparse.Namespace) -> int:
    if arguments.action == "drill":
        return drill.run(arguments)
    if arguments.action == "keys":
        return _make_keys(arguments)

    from uavmec.rollout.keys import OPERATOR
    from uavmec.rollout.orders import Operator
    from uavmec.rollout.registry import HISTORY, Registry
    from uavmec.rollout.shelf import FolderShelf
    from uavmec.ros.homes import find_swarm
    from uavmec.ros.operator_link import ground_link
    from uavmec.scenario.roster import GROUND

    home, namespace = find_swarm(arguments.home, arguments.namespace)
    if arguments.action == "history" and (home / GROUND / HISTORY).is_dir():
        events = Registry(FolderShelf(home / GROUND)).events  # the swarm need not be running
        return _show({"events": [event.as_json() for event in events]}, arguments.json)
    with ground_link(namespace, arguments.network) as exchange:
        operator = Operator(FolderShelf(home / OPERATOR), exchange)
        if arguments.action == "start":
            return _start(operator, arguments)
        if arguments.action in ("status", "history"):
            return _show(operator.ask(arguments.action), arguments.json)
        details = {"role": getattr(arguments, "role", None), "reason": arguments.reason}
        return _show(operator.order(arguments.action, b"", **details), arguments.json)


def _make_keys(arguments: argparse.Namespace) -> int:
    from uavmec.ros.homes import make_keys
    from uavmec.scenario.loading import load_scenario
    from uavmec.scenario.roster import Roster

    roster, home = Roster(load_scenario(arguments.scenario, arguments.overrides)), arguments.home
    make_keys(home, roster)
    nodes = roster.workers
    text = f"{home} has operator/, ground/ and {len(nodes)} folders in nodes/; give each its own"
    print(json.dumps({"home": str(home), "nodes": nodes}) if arguments.json else text)
    return 0


def _start(operator: "Operator", arguments: argparse.Namespace) -> int:
    from uavmec.rollout.registry import VERDICTS
    from uavmec.rollout.telling import event_line

    details = arguments.role, arguments.overrides, arguments.again, arguments.reason
    status = operator.start(arguments.bundle, *details)
    if not arguments.wait:
        return _show(status, arguments.json)
    shown = status["counter"] - 1
    while True:
        for event in operator.ask("history")["events"]:
            if event["counter"] > shown:
                shown = event["counter"]
                if event["what"] in (*VERDICTS, "proved"):
                    print(json.dumps(event) if arguments.json else event_line(event))
                    return int(event["what"] != "promoted")
                print(event_line(event), file=sys.stderr, flush=True)
        time.sleep(_POLL_S)


def _show(answer: dict[str, Any], as_json: bool) -> int:
    from uavmec.rollout.telling import event_line, status_text

    if as_json:
        print(json.dumps(answer))
    elif "events" in answer:
        print(*(f"{one['time'][:19]}Z  {event_line(one)}" for one in answer["events"]), sep="\n")
    else:
        print(status_text(answer))
    return 0
