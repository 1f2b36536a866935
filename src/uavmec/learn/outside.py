"""A bundle from torch actors that were trained elsewhere."""

import os
from collections.abc import Mapping
from typing import Any

from torch import nn

from uavmec.errors import UserError
from uavmec.files import make_writable_folder
from uavmec.learn.export import export_actor
from uavmec.learn.trainee import sample_fields
from uavmec.physics import layout
from uavmec.policy.baselines import REFERENCE, baseline
from uavmec.policy.bundle import MANIFEST, Graph, Role, write_bundle
from uavmec.policy.loading import roles_of
from uavmec.provenance import versions
from uavmec.resources import user_path
from uavmec.scenario import derived
from uavmec.scenario.schema import AccessScenario, Scenario
from uavmec.worlds.evaluation import make_world


def export_bundle(
    folder: str | os.PathLike[str],
    scenario: Scenario,
    *,
    terminal: nn.Module | None = None,
    uav: nn.Module | None = None,
    training: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> None:
    """Each actor maps float32 rows of `parallel_env` observations to float32 rows of actions.

    `training` is whatever the manifest should record of how they were made.
    """
    out, roles = user_path(folder), roles_of(scenario)
    if (terminal is not None, uav is not None) != ("terminal" in roles, "uav" in roles):
        raise UserError(f"a bundle for {scenario.kind} takes the actors: {', '.join(roles)}")
    if (out / MANIFEST).exists() and not overwrite:
        raise UserError(f"{out} holds a bundle already; choose another folder, or overwrite=True")
    rule = baseline(REFERENCE[scenario.kind], scenario)
    samples = sample_fields(make_world(scenario), rule, seed=0)
    graphs: dict[Role, Graph] = {}
    if terminal is not None:
        inputs = layout.TERMINAL_OBSERVATION
        rows = samples["terminal"][:, : len(inputs)]
        graphs["terminal"] = export_actor(terminal, inputs, layout.TERMINAL_ACTION, None, rows)
    if uav is not None and not isinstance(scenario, AccessScenario):
        fields, choices = (
            derived.uav_fields(scenario),
            layout.head_sizes(derived.airspace(scenario)),
        )
        graphs["uav"] = export_actor(uav, fields, layout.UAV_ACTION, choices, samples["uav"])
    make_writable_folder(out)
    record = {**versions("torch"), **(training or {})}
    write_bundle(out, graphs, scenario.model_dump(mode="json"), record)
