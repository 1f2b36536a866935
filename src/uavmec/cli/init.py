"""Write a commented scenario to start from."""

import argparse
import re
from pathlib import Path

from uavmec.errors import UserError
from uavmec.resources import share_dir

EXAMPLE = "uavmec init site.yaml --kind swarm"
_ADVICE = """\
# Every key is shown at its default. To change one, take away the "# " before it.
# `uavmec check` says whether the result is sound, and whether a swarm can carry its load.
"""
_SETTING = re.compile(r"^(?!format|kind)( *)(\w+: +[^ #\n])", re.MULTILINE)


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        nargs="?",
        type=Path,
        default=Path("scenario.yaml"),
        help="a new one (scenario.yaml)",
    )
    parser.add_argument("--kind", choices=("access", "fleet", "swarm"), default="swarm")


def run(arguments: argparse.Namespace) -> int:
    """A stated key no longer follows the square's size or the input files, so none is stated."""
    path = arguments.file
    built_in = (share_dir() / "sim" / "scenarios" / f"{arguments.kind}.yaml").read_text("utf-8")
    text = _SETTING.sub(r"\1# \2", built_in).replace("format:", f"{_ADVICE}format:", 1)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UserError(f"{path} cannot be made: {error.strerror}; give another name") from None
    print(f"wrote {path}; edit it, and then run `uavmec check` on it")
    return 0
