"""A user's own class or function, named as FILE.py:NAME or MODULE:NAME."""

import importlib
import importlib.util
import re
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from uavmec.errors import UserError
from uavmec.resources import user_path


def names_code(name: str) -> bool:
    named = re.fullmatch(r"(.+\.py|\w+(\.\w+)*):[^\W\d]\w*", name)
    return bool(named) and not user_path(name).is_dir()


def source_file(name: str, what: str = "CLASS") -> Path:
    module = name.rpartition(":")[0]
    if module.endswith(".py"):
        path = user_path(module)
    else:
        try:
            spec = importlib.util.find_spec(module)
        except ImportError:
            spec = None
        path = Path(spec.origin if spec and spec.origin else module)
    if not path.is_file():
        raise UserError(
            f"{name}: there is no {module}; give FILE.py:{what}, or an installed MODULE:{what}"
        )
    return path.absolute()


def load_named(name: str, what: str = "CLASS") -> Callable[..., Any]:
    module, _, title = name.rpartition(":")
    path = source_file(name, what)
    loaded = _run_file(path) if module.endswith(".py") else importlib.import_module(module)
    found: Callable[..., Any] | None = getattr(loaded, title, None)
    if not callable(found):
        raise UserError(f"{name}: {path} has no {what.lower()} {title}")
    return found


def _run_file(path: Path) -> ModuleType:
    """As a script would, it can import the files beside it."""
    spec = importlib.util.spec_from_file_location(f"uavmec_user_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    spec.loader.exec_module(module)
    return module
