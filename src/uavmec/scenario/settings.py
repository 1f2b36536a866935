"""Dotted keys from YAML files and KEY=VALUE pairs, each remembering where it was written."""

import difflib
import reprlib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from uavmec.errors import UserError

MAX_YAML_BYTES = 1_000_000
_OUTLINE = "[[100, 100], [300, 100], [200, 300]]"
_SPELLS = "[{nodes: [uav_1], from_slot: 50, to_slot: 80}]"
_LISTS = {
    "positions_m": "[[100, 200], [300, 200]]",
    "fence_m": _OUTLINE,
    "no_fly_m": f"[{_OUTLINE}]",
    "buildings_m": "[[100, 100, 160, 140, 30]]: west, south, east, north, height",
    "interferers": "[[100, 200, 10, 0.001, 0.5]]: east, north, up, W/MHz, fraction of slots",
    "line_of_sight": "[9.61, 0.16, 1, 20], or a name such as urban",
    "failures": _SPELLS,
    "outages": _SPELLS,
}
Model = TypeVar("Model", bound=BaseModel)


class Setting(NamedTuple):
    value: Any
    origin: str


def read_yaml(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_YAML_BYTES:
            raise UserError(f"{path} is over the limit of {MAX_YAML_BYTES:,} bytes for a scenario")
        return parse_yaml(path.read_bytes(), str(path))
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}") from None


def parse_yaml(text: str | bytes, origin: str) -> Any:
    """YAML 1.2, in which 1e-27 is a number, `no` is text and a repeated key is an error."""
    try:
        return YAML().load(text)
    except (YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{origin}, line {mark.line + 1}" if mark and isinstance(text, bytes) else origin
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise UserError(f"{where}: not valid YAML: {problem[:200]}") from None


def split_pair(pair: str, option: str) -> tuple[str, str]:
    key, equals, text = pair.partition("=")
    if not equals:
        raise UserError(f"{option} {pair}: write it as KEY=VALUE")
    return key.strip(), text


def flatten(
    tree: Mapping[Any, Any], origin: str, known: Collection[str] | None, prefix: str = ""
) -> Iterator[tuple[str, Setting]]:
    """The leaves of a mapping. Keys outside `known` are refused, with the nearest that exists."""
    for name, value in tree.items():
        key = f"{prefix}{name}"
        lines = getattr(getattr(tree, "lc", None), "data", None) or {}
        where = f"{origin}, line {lines[name][0] + 1}" if name in lines else origin
        inside = [other for other in known or () if other.startswith(f"{key}.")]
        if isinstance(value, Mapping) and (known is None or inside):
            yield from flatten(value, where if prefix and not lines else origin, known, f"{key}.")
        elif known is None or key in known:
            yield key, Setting(value, where)
        elif not inside:
            raise UserError(f"{where}: unknown key {key}. {_suggestion(key, known)}")
        elif value is not None:  # an empty section changes nothing
            raise UserError(f"{where}: {key} is a section; set its keys, such as {inside[0]}")


def _suggestion(key: str, known: Collection[str]) -> str:
    sections = {other.rpartition(".")[0] for other in known} - {""}
    same_name = [other for other in known if other.endswith(f".{key}")]
    close = same_name or difflib.get_close_matches(key, [*known, *sections], n=1, cutoff=0.7)
    if close:
        return f"Did you mean {' or '.join(close)}?"
    section = key.rpartition(".")[0]
    prefix = f"{section}." if section in sections else ""
    names = {
        other.removeprefix(prefix).split(".")[0] for other in known if other.startswith(prefix)
    }
    return f"The keys here are: {', '.join(sorted(names))}."


def validate(model: type[Model], settings: Mapping[str, Setting], source: str) -> Model:
    tree: dict[str, Any] = {}
    for key, setting in settings.items():
        *sections, name = key.split(".")
        branch = tree
        for section in sections:
            branch = branch.setdefault(section, {})
        branch[name] = setting.value
    try:
        return model.model_validate(tree)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    parts = [part for part in error["loc"] if isinstance(part, str)]
    keys = (".".join(parts[:length]) for length in range(len(parts), 0, -1))
    key = next((one for one in keys if one in settings), "")
    if error["type"] == "value_error" or not key:
        raise UserError(f"{source}: {error['msg'].removeprefix('Value error, ')}")
    value, origin = settings[key]
    remedy = error["msg"].replace("Input should", "it must")
    misshapen = error["type"] in ("missing", "too_long", "too_short", "tuple_type", "model_type")
    if misshapen or len(parts) > key.count(".") + 1:
        remedy = f"it must be a list such as {_LISTS.get(key.rpartition('.')[2], '[100, 200]')}"
    raise UserError(f"{origin}: {key} is {_shown(value)}; {remedy}")


def _shown(value: Any, depth: int = 2) -> str:
    if isinstance(value, list):
        items = [_shown(item, depth - 1) for item in value[:4]] if depth else []
        return f"[{', '.join(items + ['…'] * (len(value) > len(items)))}]"
    if isinstance(value, Mapping):
        return "a mapping"
    return "empty" if value is None else reprlib.repr(value)
