"""The decorator for compiled functions."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
_is_interpreted = False


def interpret() -> None:
    """Leave all functions to Python, in a process that has not imported any yet.

    It spares numba's memory, and gives the same bits for the little that a terminal computes.
    Random draws need the compiler's integers, so are not for such a process.
    """
    global _is_interpreted
    _is_interpreted = True


def compiled(function: Function) -> Function:
    """Compile without fast-math, so that nodes and simulator get the same bits."""
    return _jit(function, _nrt=True)  # or it would take over its caller's choice


def compiled_in_place(function: Function) -> Function:
    """For one that Python calls and that makes no array itself. Its arrays are then only lent.

    Neither it nor its callees count their references, which would take a tenth of a slot's time.
    """
    return _jit(function, _nrt=False)


def compiled_for_learning(function: Function) -> Function:
    """Its sums may run in any order, as torch's do, which lets them use vector instructions."""
    return _jit(function, fastmath={"reassoc", "contract"})


def _jit(function: Function, **options: Any) -> Function:
    return function if _is_interpreted else cast(Function, Deferred(function, options))


class Deferred:
    """Many processes import compiled functions and call none, so numba waits for the first use."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function, self._options = function, options
        # Now, since the files may have been upgraded by the first use.
        self._digest = _sources_digest(Path(inspect.getfile(function)).parent)
        update_wrapper(self, function)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.dispatcher(*arguments, **named)

    @cached_property
    def dispatcher(self) -> Any:
        from uavmec.physics.jit import jit

        return jit(self._function, self._options, self._digest)

    @property
    def _numba_type_(self) -> Any:
        """What numba asks of a callee."""
        return self.dispatcher._numba_type_


@cache
def _sources_digest(package: Path) -> str:
    # numba watches only a function's own file, and would run stale code after a callee changed.
    digest = hashlib.sha256()
    for folder in sorted({Path(__file__).parent, package}):
        for source in sorted(folder.glob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()[:16]
