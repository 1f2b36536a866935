"""A user's own policy class, named as FILE.py:CLASS or MODULE:CLASS."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from uavmec.arrays import Floats
from uavmec.errors import UserError
from uavmec.physics import layout
from uavmec.policy.actors import Actor, Policy
from uavmec.policy.baselines import REFERENCE, baseline
from uavmec.scenario import derived
from uavmec.scenario.schema import AccessScenario, Scenario
from uavmec.user_code import load_named


def load_class_policy(name: str, scenario: Scenario) -> Policy:
    """A kind of agent that the class has no method for keeps its best rule."""
    kind = load_named(name)
    try:
        inspect.signature(kind).bind(scenario)
    except TypeError:
        raise UserError(f"{name} needs the method __init__(self, scenario)") from None
    own, rules = kind(scenario), baseline(REFERENCE[scenario.kind], scenario)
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
