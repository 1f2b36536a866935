"""A user's own policy class, named as FILE.py:CLASS or MODULE:CLASS."""

import importlib
import importlib.util
import inspect
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from uavmec.arrays import Floats
from uavmec.errors import UserError
from uavmec.physics import layout
from uavmec.policy.actors import Actor, Policy
from uavmec.policy.baselines import REFERENCE, baseline
from uavmec.resources import user_path
from uavmec.scenario import derived
from uavmec.scenario.schema import AccessScenario, Scenario


def is_class_name(name: str) -> bool:
    named = re.fullmatch(r"(.+\.py|\w+(\.\w+)*):[^\W\d]\w*", name)
    return bool(named) and not user_path(name).is_dir()


def source_file(name: str) -> Path:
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
            f"{name}: there is no {module}; give FILE.py:CLASS, or an installed MODULE:CLASS"
        )
    return path.absolute()


def load_class_policy(name: str, scenario: Scenario) -> Policy:
    """A kind of agent that the class has no method for keeps its best rule."""
    module, _, title = name.rpartition(":")
    path = source_file(name)
    loaded = _run_file(path) if module.endswith(".py") else importlib.import_module(module)
    if not callable(getattr(loaded, title, None)):
        raise UserError(f"{name}: {path} has no class {title}")
    try:
        inspect.signature(getattr(loaded, title)).bind(scenario)
    except TypeError:
        raise UserError(f"{name} needs the method __init__(self, scenario)") from None
    own, rules = getattr(loaded, title)(scenario), baseline(REFERENCE[scenario.kind], scenario)
    actors = {}
    if rules.terminal and hasattr(own, "score"):
        actors["terminal"] = _actor(f"{name}.score", own.score, layout.TERMINAL_FIELDS, None)
    if not isinstance(scenario, AccessScenario) and hasattr(own, "steer"):
        choices = layout.head_sizes(derived.airspace(scenario))
        actors["uav"] = _actor(f"{name}.steer", own.steer, derived.uav_fields(scenario), choices)
    if not actors:
        wanted = ["score"] * bool(rules.terminal) + ["steer"] * bool(rules.uav)
        raise UserError(f"{name} needs a method {' or '.join(wanted)} to act in {scenario.kind}")
    return replace(rules, **actors)


def _run_file(path: Path) -> ModuleType:
    """As a script would, it can import the files beside it."""
    spec = importlib.util.spec_from_file_location(f"uavmec_user_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    spec.loader.exec_module(module)
    return module


def _actor(
    name: str, method: Callable[..., Any], fields: Sequence[str], choices: Sequence[int] | None
) -> Actor:
    def act(rows: Floats) -> Floats:
        # A copy, so that the class cannot change the world by mistake.
        actions = np.asarray(method(dict(zip(fields, rows.T.copy(), strict=True))), np.float64)
        shape = len(rows), len(choices or layout.TERMINAL_ACTION)
        if actions.shape != shape:
            raise UserError(f"{name} gave the shape {actions.shape}; it must give {shape}")
        if choices and not ((actions >= 0) & (actions < choices) & (actions % 1 == 0)).all():
            raise UserError(f"{name} must give whole numbers from 0 to below {tuple(choices)}")
        if np.isnan(actions).any():
            raise UserError(f"{name} gave NaN; it must give a number for every terminal")
        return actions

    return Actor(name, act)
