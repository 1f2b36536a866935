"""numba, with a cache that is never stale and is quick to load from."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import platformdirs
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys


# Threads must not see each other's cache folder.
@global_compiler_lock  # type: ignore[untyped-decorator]
def jit(function: Callable[..., Any], options: dict[str, Any], sources_digest: str) -> Any:
    config = cast(Any, numba.config)
    users_cache_dir = config.CACHE_DIR
    config.CACHE_DIR = str(
        Path(users_cache_dir or platformdirs.user_cache_dir("uavmec"), sources_digest)
    )
    try:
        made: Any = numba.njit(error_model="numpy", forceinline=True, **options)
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
