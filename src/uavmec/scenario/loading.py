"""A scenario from its layers: the built-in of its kind, the user's file, then overrides."""

import json
import logging
import os
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from uavmec.errors import UserError
from uavmec.resources import share_dir, user_path
from uavmec.scenario import derived
from uavmec.scenario.placement import fit_to_files
from uavmec.scenario.roster import Roster
from uavmec.scenario.schema import KINDS, AccessScenario, FleetScenario, FlyingScenario, Scenario
from uavmec.scenario.settings import Setting, flatten, parse_yaml, read_yaml, split_pair, validate

FORMAT = 1
_FILE_KEYS = (
    "terminals.positions",
    "terminals.tracks",
    "terminals.arrivals",
    "channel.path_loss_log",
    "backhaul.path_loss_log",
)
_TEXT_KEYS = (*_FILE_KEYS, "terminals.arrivals_size_column")
_SITE_KEYS = ("bs.position_m", "gbs.positions_m", "cloud.position_m")


def load_scenario(
    source: str | os.PathLike[str], overrides: Iterable[str] | Mapping[str, Any] = ()
) -> Scenario:
    """`source` is a built-in name or a YAML file; overrides are KEY=VALUE texts or a mapping."""
    kind, stated = _read_source(source)
    defaults = _built_in(kind)
    for key, setting in _read_overrides(overrides, defaults):
        stated[key] = _with_absolute_path(key, setting, Path.cwd())
    places = stated.get("uavs.positions_m")
    if places and isinstance(places.value, list | tuple) and places.value:
        stated.setdefault("uavs.count", Setting(len(places.value), places.origin))

    scenario = _build(kind, stated, str(source))
    if not isinstance(scenario, FleetScenario) and (fitted := fit_to_files(scenario, stated)):
        stated |= {key: Setting(value, "fitted to the files") for key, value in fitted.items()}
        scenario = _build(kind, stated, str(source))
    if not isinstance(scenario, AccessScenario):
        check_safety(scenario, str(source))
    _check_spells(scenario, stated)
    return scenario


def note_unmet_faults(*scenarios: Scenario) -> None:
    """For the commands that use the simulator."""
    if any(scenario.has_faults for scenario in scenarios):
        logging.getLogger("uavmec").info(
            "the simulator sends no messages, so channel.loss, duplication, delay_s and jitter_s, "
            "failures and outages change nothing here; `uavmec up` has them"
        )


def input_files(scenario: Scenario) -> list[Path]:
    parts = (key.split(".") for key in _FILE_KEYS)
    paths = (getattr(getattr(scenario, section, None), name, None) for section, name in parts)
    return [path for path in paths if path]


def _check_spells(scenario: Scenario, stated: Mapping[str, Setting]) -> None:
    for key in ("failures", "outages"):
        named = [name for spell in getattr(scenario, key) for name in spell.nodes]
        known = Roster(scenario).kinds if named else {}
        if unknown := [name for name in named if name not in known]:
            raise UserError(
                f"{stated[key].origin}: {key} names {unknown[0][:40]!r}, which is no node of this "
                "scenario; they are named like terminal_0, uav_0, bs, gbs_0, cloud and ground"
            )


def check_safety(scenario: FlyingScenario, source: str) -> None:
    safety, uavs = scenario.safety, scenario.uavs
    if safety.ceiling_m and uavs.height_m > safety.ceiling_m:
        raise UserError(f"{source}: uavs.height_m is above safety.ceiling_m; lower it")
    if safety.fence_m or safety.no_fly_m:
        from uavmec.scenario.zones import first_outside  # most scenarios need no shapely

        try:
            region = derived.free_region(scenario)
        except ValueError as error:
            raise UserError(f"{source}: {error}") from None
        if region.is_empty:
            raise UserError(f"{source}: safety.fence_m and safety.no_fly_m leave no room to fly")
        homes_m = derived.uav_starts_m(scenario, 0)
        if (uav := first_outside(region, homes_m)) is not None and (
            uavs.positions_m or not isinstance(scenario, FleetScenario)
        ):
            raise UserError(
                f"{source}: the home of uav_{uav}, {homes_m[uav, :2].tolist()}, is outside "
                "safety.fence_m or in safety.no_fly_m; set uavs.positions_m"
            )


@cache
def _built_in(kind: str) -> dict[str, Setting]:
    tree = read_yaml(share_dir() / "sim" / "scenarios" / f"{kind}.yaml")
    return dict(flatten(tree, f"the built-in {kind}", None))


def _read_source(source: str | os.PathLike[str]) -> tuple[str, dict[str, Setting]]:
    if isinstance(source, str) and source in KINDS:
        return source, {}
    path, kinds = user_path(source), ", ".join(KINDS)
    if not path.is_file():
        raise UserError(f"no scenario {str(source)!r}; give a YAML file, or one of: {kinds}")
    tree = read_yaml(path)
    kind = tree.get("kind") if isinstance(tree, Mapping) else None
    if not isinstance(kind, str) or kind not in KINDS:
        raise UserError(f"{path}: the key kind must be one of {kinds}, as in 'kind: swarm'")
    version = tree.get("format", FORMAT)
    if isinstance(version, int) and version > FORMAT:
        raise UserError(f"{path}: format is {version}, but this uavmec reads {FORMAT}; upgrade it")
    stated: dict[str, Setting] = {}
    for key, setting in flatten(tree, str(path), _built_in(kind)):
        if key in stated:
            raise UserError(f"{setting.origin}: {key} is set twice; keep one")
        stated[key] = _with_absolute_path(key, setting, path.parent)
    return kind, stated


def _read_overrides(
    overrides: Iterable[str] | Mapping[str, Any], defaults: Mapping[str, Setting]
) -> Iterable[tuple[str, Setting]]:
    if isinstance(overrides, Mapping):
        plain = json.loads(json.dumps(overrides, default=_plain))
        yield from flatten(plain, "overrides", defaults)
        return
    for pair in overrides:
        key, text = split_pair(pair, "--set")
        is_text = key in _TEXT_KEYS and text not in ("", "null")
        value = text if is_text else parse_yaml(text, f"--set {key}")
        for leaf, setting in flatten({key: value}, "--set", defaults):
            yield leaf, Setting(setting.value, "--set")


def _plain(value: Any) -> Any:
    """numpy values and paths, which sweeps in Python tend to pass."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _with_absolute_path(key: str, setting: Setting, folder: Path) -> Setting:
    if key not in _FILE_KEYS or not isinstance(setting.value, str):
        return setting
    return Setting((folder / user_path(setting.value)).absolute(), setting.origin)


def _build(kind: str, stated: Mapping[str, Setting], source: str) -> Scenario:
    settings = {**_built_in(kind), **stated}
    old_m, new_m = _built_in(kind)["area_m"].value, settings["area_m"].value
    if isinstance(new_m, int | float):
        for key in _SITE_KEYS:
            if key in settings and key not in stated:
                value, origin = settings[key]
                settings[key] = Setting(_rescaled(value, old_m, new_m), origin)
    return validate(KINDS[kind], settings, source)


def _rescaled(value: Any, old_m: float, new_m: float) -> Any:
    """Built-in sites follow the square. One beyond its edge keeps its distance from the edge."""
    if isinstance(value, list):
        return [_rescaled(item, old_m, new_m) for item in value]
    return value * new_m / old_m if value <= old_m else value + new_m - old_m
