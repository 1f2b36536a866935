"""The decorator for compiled functions."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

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
    from uavmec.physics.jit import jit

    return cast(Function, jit(function, counts_references))
