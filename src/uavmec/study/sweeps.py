"""From `--over` and `--along` to a sweep's points."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from uavmec.errors import UserError
from uavmec.learn.settings import Settings
from uavmec.scenario.loading import load_scenario
from uavmec.scenario.settings import parse_yaml, split_pair
from uavmec.study.plan import Point

MAX_VALUES = 100


class Sweep(NamedTuple):
    key: str
    values: list[Any]
    points: list[Point]


def read_sweep(source: str, overrides: Sequence[str], over: str, along: Sequence[str]) -> Sweep:
    key, values = _values(over, "--over")
    columns = {key: values}
    for pair in along:
        other, others = _values(pair, "--along")
        if other in columns:
            raise UserError(f"--along {other}: that key is swept already; give it once")
        if len(others) != len(values):
            raise UserError(
                f"--along {other} has {len(others)} values; give {len(values)}, as --over has"
            )
        columns[other] = others
    points: list[Point] = []
    for row in zip(*columns.values(), strict=True):
        texts = (
            one if isinstance(one, str) else json.dumps(one, separators=(",", ":")) for one in row
        )
        pairs = [f"{name}={text}" for name, text in zip(columns, texts, strict=True)]
        learn = tuple(
            pair for pair in pairs if pair.split("=")[0].split(".")[0] in Settings.model_fields
        )
        try:
            scenario = load_scenario(
                source, [*overrides, *(one for one in pairs if one not in learn)]
            )
        except UserError as error:
            raise UserError(f"at {' '.join(pairs)}: {error}") from None
        if any(point.label == pairs[0] for point in points):
            raise UserError(f"--over has {pairs[0]} twice; give each value once")
        points.append(Point(pairs[0], scenario, learn))
    return Sweep(key, values, points)


def _values(pair: str, option: str) -> tuple[str, list[Any]]:
    key, text = split_pair(pair, option)
    values = json.loads(json.dumps(parse_yaml(f"[{text}]", f"{option} {key}"), default=str))
    if not (isinstance(values, list) and 1 <= len(values) <= MAX_VALUES):
        raise UserError(f"{option} {key}: give from 1 to {MAX_VALUES} values, with commas between")
    return key, values
