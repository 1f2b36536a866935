"""From a POLICY argument to actors."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from uavmec.arrays import Floats
from uavmec.errors import UserError
from uavmec.physics import layout
from uavmec.policy.actors import Actor, Policy
from uavmec.policy.baselines import baseline, baseline_names
from uavmec.policy.bundle import MANIFEST, Manifest, Role, read_graph, read_manifest
from uavmec.resources import share_dir, user_path
from uavmec.scenario import derived
from uavmec.scenario.schema import AccessScenario, FleetScenario, Scenario

SHIPPED = "shipped"


def roles_of(scenario: Scenario) -> tuple[Role, ...]:
    if isinstance(scenario, AccessScenario):
        return ("terminal",)
    return ("uav",) if isinstance(scenario, FleetScenario) else ("terminal", "uav")


def load_policy(
    name: str, scenario: Scenario, roles: Collection[str] = ("terminal", "uav")
) -> Policy:
    """`name` is `shipped`, a baseline or a bundle's folder. A node loads only its own role."""
    names = baseline_names(scenario.kind)
    if name in names:
        return baseline(name, scenario)
    folder = share_dir() / "models" / scenario.kind if name == SHIPPED else user_path(name)
    if folder.name == MANIFEST:
        folder = folder.parent
    if not name or not folder.is_dir():
        raise UserError(
            f"no policy {name!r} for {scenario.kind}; give a bundle's folder, or one of: "
            f"{', '.join([SHIPPED, *names])}"
        )
    manifest = read_manifest(folder)
    wanted = [role for role in roles_of(scenario) if role in roles]
    return Policy(**{role: _load_actor(folder, manifest, role, scenario) for role in wanted})


def _load_actor(folder: Path, manifest: Manifest, role: Role, scenario: Scenario) -> Actor:
    from uavmec.policy.inference import OnnxGraph, columns_of  # baselines need no onnxruntime

    remedy = f"train one with `uavmec train {scenario.kind}`, or pick a baseline"
    trained_on = manifest.scenario.get("kind")
    if role not in manifest.actors or (role == "uav" and trained_on != scenario.kind):
        raise UserError(
            f"{folder} was made for {trained_on}, and has no {role} actor for {scenario.kind}; "
            f"{remedy}"
        )
    entry = manifest.actors[role]
    fields: tuple[str, ...] = layout.TERMINAL_FIELDS
    outputs: tuple[str, ...] = layout.TERMINAL_ACTION
    choices = None
    if role == "uav" and not isinstance(scenario, AccessScenario):
        fields, outputs = derived.uav_fields(scenario), layout.UAV_ACTION
        choices = layout.head_sizes(derived.airspace(scenario))
    if (entry.outputs, entry.choices) != (outputs, choices):
        raise UserError(
            f"{folder}: the {role} actor gives {entry.outputs} with the choices {entry.choices}, "
            f"but the scenario takes {outputs} with {choices}; {remedy}"
        )
    if unknown := [name for name in entry.inputs if name not in fields]:
        raise UserError(f"{folder}: a {role} does not observe {', '.join(unknown)}; {remedy}")
    origin = str(folder / entry.file)
    graph = OnnxGraph(read_graph(folder, entry), len(entry.inputs), len(outputs), origin)
    columns = columns_of(entry.inputs, fields)

    def act(rows: Floats) -> Floats:
        actions = graph(rows[:, columns])
        if choices is not None:  # an index that does not exist means: stay, and work on board
            actions[~((actions >= 0) & (actions < np.array(choices))).all(axis=1)] = 0
        return actions

    return Actor(entry.version, act)
