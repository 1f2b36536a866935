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
from uavmec.policy.custom import is_class_name
from uavmec.resources import share_dir, user_path
from uavmec.scenario import derived
from uavmec.scenario.schema import AccessScenario, FleetScenario, Scenario

SHIPPED = "shipped"
# These change the world or see all of it, so only the simulator runs them.
YARDSTICKS = {
    "access": ("local-only", "search"),
    "fleet": ("local-only", "dp-plan"),
    "swarm": ("local-only", "search"),
}


def roles_of(scenario: Scenario) -> tuple[Role, ...]:
    if isinstance(scenario, AccessScenario):
        return ("terminal",)
    return ("uav",) if isinstance(scenario, FleetScenario) else ("terminal", "uav")


def bundle_folder(name: str, scenario: Scenario) -> Path:
    folder = share_dir() / "models" / scenario.kind if name == SHIPPED else user_path(name)
    return folder.parent if folder.name == MANIFEST else folder


def load_policy(
    name: str,
    scenario: Scenario,
    roles: Collection[str] = ("terminal", "uav"),
    central: bool = False,
) -> Policy:
    """`name` is `shipped`, a baseline or a bundle's folder. A node loads only its own role.

    `central` says that the caller has all agents' rows at once, as only the simulator does.
    """
    names = baseline_names(scenario.kind)
    if name in names:
        return baseline(name, scenario)
    folder = bundle_folder(name, scenario)
    if not name or not folder.is_dir():
        if name in YARDSTICKS[scenario.kind] or is_class_name(name):
            raise UserError(f"{name} runs in the simulator only; pick a bundle or a baseline")
        names += YARDSTICKS[scenario.kind] if central else ()
        raise UserError(
            f"no policy {name!r} for {scenario.kind}; give a bundle's folder, or one of: "
            f"{', '.join([SHIPPED, *names])}"
        )
    manifest = read_manifest(folder)
    if not central and any(entry.joint_agents for entry in manifest.actors.values()):
        raise UserError(
            f"{folder} has a central actor, which needs every terminal's observation, so it runs "
            "in the simulator only; pick another policy"
        )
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
    count = scenario.uavs.count
    if role == "terminal" and not isinstance(scenario, FleetScenario):
        count = scenario.terminals.count
    if entry.joint_agents not in (None, count):
        raise UserError(
            f"{folder}: its central actor takes {entry.joint_agents} {role}s, but the scenario has "
            f"{count}; {remedy}"
        )
    origin, together = str(folder / entry.file), entry.joint_agents or 1
    graph = OnnxGraph(read_graph(folder, entry), len(entry.inputs), len(outputs), origin, together)
    columns = columns_of(entry.inputs, fields)

    def act(rows: Floats) -> Floats:
        actions = graph(rows[:, columns])
        if choices is not None:  # an index that does not exist means: stay, and work on board
            actions[~((actions >= 0) & (actions < np.array(choices))).all(axis=1)] = 0
        return actions

    return Actor(entry.version, act)
