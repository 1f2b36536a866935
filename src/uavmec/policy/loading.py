"""From a POLICY argument to actors."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from uavmec.arrays import Floats
from uavmec.errors import UserError
from uavmec.physics import layout
from uavmec.policy.actors import Actor, Policy
from uavmec.policy.baselines import baseline, baseline_names
from uavmec.policy.bundle import MANIFEST, ActorEntry, Manifest, Role, read_graph, read_manifest
from uavmec.resources import share_dir, user_path
from uavmec.scenario import derived
from uavmec.scenario.schema import AccessScenario, FleetScenario, Scenario
from uavmec.user_code import names_code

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


def bundle_folder(name: str, kind: str) -> Path:
    folder = share_dir() / "models" / kind if name == SHIPPED else user_path(name)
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
    folder = bundle_folder(name, scenario.kind)
    if not name or not folder.is_dir():
        if name in YARDSTICKS[scenario.kind] or names_code(name):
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
    entry = manifest.actors.get(role)
    check_fit(entry, str(manifest.scenario.get("kind")), role, scenario, str(folder))
    assert entry
    return graph_actor(entry, read_graph(folder, entry), role, scenario, str(folder / entry.file))


def check_fit(
    entry: ActorEntry | None, trained_on: str, role: Role, scenario: Scenario, origin: str
) -> None:
    remedy = f"train one with `uavmec train {scenario.kind}`, or pick a baseline"
    fields, outputs, choices = _interface(role, scenario)
    wanted = f"{scenario.kind} gives a {role} {len(fields)} inputs and takes {len(outputs)} outputs"
    if entry is None:
        raise UserError(
            f"{origin} was made for {trained_on}, and has no {role} actor; {wanted}; {remedy}"
        )
    shapes = f"its actor has {len(entry.inputs)} and {len(entry.outputs)}"
    if role == "uav" and trained_on != scenario.kind:
        raise UserError(f"{origin} was made for {trained_on}: {wanted}, but {shapes}; {remedy}")
    if (entry.outputs, entry.choices) != (outputs, choices):
        raise UserError(
            f"{origin}: the {role} actor gives {entry.outputs} with the choices {entry.choices}, "
            f"but the scenario takes {outputs} with {choices}; {remedy}"
        )
    if unknown := [name for name in entry.inputs if name not in fields]:
        raise UserError(
            f"{origin}: a {role} does not observe {', '.join(unknown)}: {wanted}, but {shapes}; "
            f"{remedy}"
        )
    count = scenario.uavs.count
    if role == "terminal" and not isinstance(scenario, FleetScenario):
        count = scenario.terminals.count
    if entry.joint_agents not in (None, count):
        raise UserError(
            f"{origin}: its central actor takes {entry.joint_agents} {role}s, but the scenario has "
            f"{count}; {remedy}"
        )


def graph_actor(
    entry: ActorEntry, content: bytes, role: Role, scenario: Scenario, origin: str
) -> Actor:
    """Of an entry that fits."""
    from uavmec.policy.inference import OnnxGraph, columns_of  # baselines need no onnxruntime

    fields, outputs, choices = _interface(role, scenario)
    session = OnnxGraph(content, len(entry.inputs), len(outputs), origin, entry.joint_agents or 1)
    columns = columns_of(entry.inputs, fields)

    def graph(rows: Floats) -> Floats:
        return session(rows[:, columns])

    def act(rows: Floats) -> Floats:
        actions = graph(rows)
        if choices is not None:  # an index that does not exist means: stay, and work on board
            actions[~((actions >= 0) & (actions < np.array(choices))).all(axis=1)] = 0
        return actions

    return Actor(entry.version, act, graph, choices)


def _interface(
    role: Role, scenario: Scenario
) -> tuple[tuple[str, ...], tuple[str, ...], tuple[int, ...] | None]:
    """An agent's fields, its outputs, and their choices."""
    if role == "uav" and not isinstance(scenario, AccessScenario):
        choices = layout.head_sizes(derived.airspace(scenario))
        return derived.uav_fields(scenario), layout.UAV_ACTION, choices
    return layout.TERMINAL_FIELDS, layout.TERMINAL_ACTION, None
