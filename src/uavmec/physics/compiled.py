"""The decorator for compiled functions."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])
_is_interpreted = False


def interpret() -> None:
    """Leave all functions to Python, in a process that has not imported any yet.

    It spares numba's 130 MB, and gives the same bits for the little that a terminal computes.
    Random draws need the compiler's integers, so are not for such a process.
    """
    global _is_interpreted
    _is_interpreted = True


def compiled(function: Function) -> Function:
    """Compile without fast-math, so that nodes and simulator get the same bits."""
    return _jit(function, counts_references=True)


def compiled_in_place(function: Function) -> Function:
    """For one that Python calls and that makes no array itself. Its arrays are then only lent.

    Neither it nor its callees count their references, which would take a tenth of a slot's time.
    """
    return _jit(function, counts_references=False)


def _jit(function: Function, counts_references: bool) -> Function:
    if _is_interpreted:
        return function
    import numba

    config = cast(Any, numba.config)
    users_cache_dir = config.CACHE_DIR
    config.CACHE_DIR = _cache_dir(Path(inspect.getfile(function)).parent, users_cache_dir)
    try:
        jit = numba.njit(cache=True, error_model="numpy", forceinline=True, _nrt=counts_references)
        return cast(Function, jit(function))
    finally:
        config.CACHE_DIR = users_cache_dir


@cache
def _cache_dir(package: Path, root: str) -> str:
    # numba watches only a function's own file, and would run stale code after a callee changed.
    digest = hashlib.sha256()
    for folder in sorted({Path(__file__).parent, package}):
        for source in sorted(folder.glob("*.py")):
            digest.update(source.read_bytes())
    return str(Path(root or platformdirs.user_cache_dir("uavmec"), digest.hexdigest()[:16]))
