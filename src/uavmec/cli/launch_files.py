"""What the launch files share. Their arguments mean what those of `uavmec up` do."""

import math
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from uavmec.cli.up import options_from
from uavmec.errors import UserError
from uavmec.ros.description import describe, describe_part
from uavmec.ros.launching import Argument, launch_actions, launch_description
from uavmec.ros.options import SwarmOptions
from uavmec.scenario.loading import load_scenario
from uavmec.scenario.roster import GROUND, Roster

_FLAG = ("true", "false", "True", "False")
_ARGUMENTS = {
    "scenario": Argument("swarm", "access, fleet, swarm, or a YAML file"),
    "set": Argument("", "KEY=VALUE changes to the scenario, parted by spaces"),
    "policy": Argument("shipped", "shipped, a baseline's name, or a bundle's folder"),
    "slots": Argument("", "how many to run: one episode if empty, without end if 0"),
    "seed": Argument("0", "keys every random draw"),
    "speed": Argument("1", "simulated seconds per second, or max for lock step"),
    "json": Argument("false", "print the summary as JSON", _FLAG),
    "home": Argument("", "keeps the keys and policy versions; a new folder each run if empty"),
    "train": Argument("true", "fine-tune the terminals' actor", _FLAG),
    "live": Argument("", "KEY=VALUE changes to that training, parted by spaces"),
    "backend": Argument("kinematic", "what flies", ("kinematic", "gazebo", "px4", "model")),
    "px4": Argument("", "a build of PX4 SITL to start"),
    "simulator": Argument("", "for that build: sih if empty, or gazebo"),
    "connect": Argument("", "vehicles that are running, parted by spaces: serial:/dev/ttyACM0 ..."),
    "arm": Argument("false", "arm those, and not wait for a pilot", _FLAG),
    "wind": Argument("", "in m/s, from the west"),
    "flight_logs": Argument("", "a folder for each vehicle's .tlog"),
    "handler": Argument("", "NAME=MODEL.onnx or NAME=FILE.py:FUNCTION for jobs, parted by spaces"),
    "handler_timeout": Argument("", "the seconds after which a handler is ended; 30 if empty"),
    "respawn": Argument("", "the seconds after which a dead process starts again, if it is to"),
    "record": Argument("", "a new folder for a rosbag2 of the run"),
    "dashboard": Argument("true", "serve the operator's page, on loopback", _FLAG),
    "port": Argument("", "of that page; 8750 or any free one if empty"),
}
_OF_PARTS = {
    **{name: _ARGUMENTS[name] for name in ("set", "policy", "seed", "handler", "handler_timeout")},
    "scenario": Argument(None, "a YAML file, the same on every machine"),
    "home": Argument(None, "the folder with this machine's keys"),
    "epoch_s": Argument(None, "the Unix time of slot 0, the same on every machine"),
}
_USUALLY_ON = ("train", "dashboard")
_LISTS, _FLAGS = ("set", "live", "connect", "handler"), ("json", "arm")


def swarm_description(without: Sequence[str] = (), **defaults: str | None) -> Any:
    """A default of None makes an argument required."""
    arguments = {name: one for name, one in _ARGUMENTS.items() if name not in without}
    arguments |= {name: arguments[name]._replace(default=one) for name, one in defaults.items()}
    return launch_description(arguments, lambda given: launch_actions(describe(_options(given))))


def ground_description() -> Any:
    def nodes(given: Mapping[str, str], options: SwarmOptions) -> list[str]:
        roster = Roster(load_scenario(options.scenario, options.overrides))
        return [
            GROUND,
            *(roster.ground_servers if given["servers"] == "all" else given["servers"].split()),
        ]

    servers = Argument("all", "the stations that run here too, parted by spaces: bs cloud gbs_0")
    return _part(
        {"servers": servers}
        | {name: _ARGUMENTS[name] for name in (*_USUALLY_ON, "live", "record", "port")},
        nodes,
    )


def vehicle_description() -> Any:
    own = {
        "number": Argument(None, "of the UAV, from 0"),
        "connect": Argument(None, "its autopilot, such as serial:/dev/ttyAMA0:921600"),
        "arm": Argument("false", "arm it, and not wait for a pilot", _FLAG),
        "flight_logs": _ARGUMENTS["flight_logs"],
    }
    return _part(own, lambda given, _: [f"uav_{given['number']}"])


def terminal_description() -> Any:
    own = {"number": Argument(None, "of the terminal, from 0")}
    return _part(own, lambda given, _: [f"terminal_{given['number']}"])


def _part(
    own: dict[str, Argument], nodes: Callable[[Mapping[str, str], SwarmOptions], list[str]]
) -> Any:
    """Its DDS is the machine's own, since it must reach the others."""

    def start(given: Mapping[str, str]) -> list[Any]:
        options = _options(given)
        processes = describe_part(options, nodes(given, options), _seconds(given["epoch_s"]))
        return launch_actions(processes, loopback=False)

    return launch_description(_OF_PARTS | own, start)


def _seconds(text: str) -> float:
    try:
        if math.isfinite(seconds := float(text)):
            return seconds
    except ValueError:
        pass
    raise UserError(f"epoch_s is {text!r}; give a Unix time, as `date +%s` prints it")


def _options(given: Mapping[str, str]) -> SwarmOptions:
    words = [f"--no-{name}" for name in _USUALLY_ON if given.get(name, "").lower() == "false"]
    for name in given.keys() & _ARGUMENTS.keys() - {"scenario", *_USUALLY_ON}:
        option, text = f"--{name.replace('_', '-')}", given[name]
        if name in _FLAGS:
            words += [option] if text.lower() == "true" else []
        elif text:
            words += [
                f"{option}={one}" for one in (shlex.split(text) if name in _LISTS else [text])
            ]
    return options_from([*words, "--", given["scenario"]])
