"""The `uavmec` command."""

import gc
import logging
import shlex
import signal
import sys
from collections.abc import Sequence

import uavmec
from uavmec.cli import (
    channel,
    check,
    compare,
    doctor,
    fly,
    init,
    replay,
    report,
    reproduce,
    rollout,
    simulate,
    sweep,
    train,
    up,
)
from uavmec.cli.arguments import Parser
from uavmec.errors import RunError, UserError

COMMANDS = {
    "init": init,
    "check": check,
    "simulate": simulate,
    "train": train,
    "up": up,
    "rollout": rollout,
    "report": report,
    "replay": replay,
    "fly": fly,
    "compare": compare,
    "sweep": sweep,
    "reproduce": reproduce,
    "channel": channel,
    "doctor": doctor,
}


def main(words: Sequence[str] | None = None) -> int:
    parser = Parser("uavmec", uavmec.__doc__, "uavmec simulate swarm --policy follow")
    parser.add_argument("--version", action="version", version=f"uavmec {uavmec.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        text = module.__doc__
        module.declare(
            commands.add_parser(name, help=text, description=text, example=module.EXAMPLE)
        )
    gc.set_threshold(50_000)  # at the usual 700, a fifth of torch's import goes on collections
    notes = logging.StreamHandler()
    notes.setFormatter(logging.Formatter("note: %(message)s"))
    log = logging.getLogger("uavmec")
    log.setLevel(logging.INFO)
    log.addHandler(notes)
    # KeyboardInterrupt cannot cross compiled code. Commands with something to save catch Ctrl-C.
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        arguments = parser.parse_args(words)
        arguments.command_line = shlex.join(["uavmec", *(sys.argv[1:] if words is None else words)])
        return int(COMMANDS[arguments.command].run(arguments))
    except (UserError, RunError) as error:
        print(f"uavmec: {error}", file=sys.stderr)
        return error.exit_code
    except ImportError as error:
        print(f"uavmec: {error}; `uavmec doctor` says how to mend that", file=sys.stderr)
        return RunError.exit_code
    finally:
        signal.signal(signal.SIGINT, on_interrupt)
        log.removeHandler(notes)
