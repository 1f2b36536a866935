"""numba, with a cache that is never stale and is quick to load from."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import platformdirs
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


def jit(function: Callable[..., Any], counts_references: bool) -> Any:
    config = cast(Any, numba.config)
    users_cache_dir = config.CACHE_DIR
    config.CACHE_DIR = _cache_dir(Path(inspect.getfile(function)).parent, users_cache_dir)
    try:
        made: Any = numba.njit(error_model="numpy", forceinline=True, _nrt=counts_references)
        dispatcher = made(function)
        dispatcher._cache = cast(Any, _Cache)(function)
        return dispatcher
    finally:
        config.CACHE_DIR = users_cache_dir


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """numba's own first imports all that compiling would need: a third of a node's start."""
        cast(Any, rtsys).initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


@cache
def _cache_dir(package: Path, root: str) -> str:
    # numba watches only a function's own file, and would run stale code after a callee changed.
    digest = hashlib.sha256()
    for folder in sorted({Path(__file__).parent, package}):
        for source in sorted(folder.glob("*.py")):
            digest.update(source.read_bytes())
    return str(Path(root or platformdirs.user_cache_dir("uavmec"), digest.hexdigest()[:16]))
