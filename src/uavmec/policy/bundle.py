"""Policy bundles: a folder with `manifest.json` and one ONNX graph for each kind of agent."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from uavmec.errors import UserError
from uavmec.files import replace

FORMAT = 2
MANIFEST = "manifest.json"
MAX_FILE_BYTES = 64_000_000
Role: TypeAlias = Literal["terminal", "uav"]


class ActorEntry(BaseModel):
    """A graph from float32 rows of `inputs` to float32 rows of `outputs`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    file: str = Field(pattern=r"^[\w-][\w.-]*\.onnx$")
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    opset: int
    inputs: tuple[str, ...] = Field(min_length=1)
    outputs: tuple[str, ...]
    choices: tuple[int, ...] | None = None  # of each output, where outputs are indices
    joint_agents: int | None = Field(
        None, ge=1, le=10_000
    )  # rows that a central actor takes at once

    @property
    def version(self) -> str:
        return self.sha256[:12]


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format: Literal[1, 2]
    actors: dict[Role, ActorEntry]
    scenario: dict[str, Any]
    training: dict[str, Any] = {}


@dataclass(frozen=True)
class Graph:
    """An actor that is ready to be written."""

    onnx: bytes
    opset: int
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    choices: tuple[int, ...] | None = None
    joint_agents: int | None = None


def write_bundle(
    folder: Path, graphs: Mapping[Role, Graph], scenario: dict[str, Any], training: dict[str, Any]
) -> None:
    """Graphs are named by hash and the manifest goes last, so a kill leaves a whole bundle."""
    folder.mkdir(parents=True, exist_ok=True)
    old = read_manifest(folder).actors.values() if (folder / MANIFEST).exists() else ()
    actors = {}
    for role, graph in graphs.items():
        digest = hashlib.sha256(graph.onnx).hexdigest()
        actors[role] = ActorEntry(
            file=f"{role}-{digest[:12]}.onnx",
            sha256=digest,
            opset=graph.opset,
            inputs=graph.inputs,
            outputs=graph.outputs,
            choices=graph.choices,
            joint_agents=graph.joint_agents,
        )
        replace(folder / actors[role].file, graph.onnx)
    # Only a central actor needs format 2, so other bundles still run on nodes that read format 1.
    local = {role: {"joint_agents"} for role, entry in actors.items() if not entry.joint_agents}
    version: Literal[1, 2] = 1 if len(local) == len(actors) else 2
    manifest = Manifest(format=version, actors=actors, scenario=scenario, training=training)
    text = manifest.model_dump_json(indent=1, exclude={"actors": local})  # type: ignore[arg-type]
    replace(folder / MANIFEST, f"{text}\n".encode())
    for file in {entry.file for entry in old} - {entry.file for entry in actors.values()}:
        (folder / file).unlink(missing_ok=True)


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        tree = json.loads(_read(path))
    except (ValueError, RecursionError) as error:
        if isinstance(error, UserError):
            raise
        raise UserError(f"{path} is not valid JSON ({error}); copy the bundle again") from None
    version = tree.get("format") if isinstance(tree, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise UserError(f"{path}: format is {version}, but this uavmec reads {FORMAT}; upgrade it")
    try:
        return Manifest.model_validate(tree)
    except ValidationError as invalid:
        first = invalid.errors()[0]
        key = ".".join(map(str, first["loc"])) or "the content"
        raise UserError(f"{path}: {key}: {first['msg']}; copy the bundle again") from None


def read_graph(folder: Path, entry: ActorEntry) -> bytes:
    content = _read(folder / entry.file)
    if hashlib.sha256(content).hexdigest() != entry.sha256:
        raise UserError(
            f"{folder / entry.file} does not have the hash in its manifest; copy the bundle again"
        )
    return content


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f"{path} is over the limit of {MAX_FILE_BYTES:,} bytes")
        return path.read_bytes()
    except OSError as error:
        raise UserError(
            f"{path} cannot be read: {error.strerror}. A bundle is a folder that "
            "`uavmec train --out` wrote"
        ) from None
