"""The versions that a run records."""

import platform
from importlib import metadata

from uavmec import __version__


def versions(*libraries: str) -> dict[str, str]:
    found = {name: metadata.version(name) for name in ("numpy", "numba", *libraries)}
    return {"uavmec": __version__, "python": platform.python_version(), **found}
