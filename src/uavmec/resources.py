"""Where files are: the user's, and the shipped scenarios, models and DDS profile."""

import os
from functools import cache
from pathlib import Path


def user_path(text: str | os.PathLike[str]) -> Path:
    """With ~ expanded. `Path.expanduser` would raise for a file whose name starts with it."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


@cache
def share_dir() -> Path:
    """The root of a checkout, or `share/uavmec` of the pip or colcon prefix."""
    for parent in Path(__file__).resolve().parents:
        for folder in (parent / "share" / "uavmec", parent):
            if (folder / "sim" / "scenarios" / "swarm.yaml").is_file():
                return folder
    raise FileNotFoundError("uavmec's sim/ and models/ folders are missing; install it again")
