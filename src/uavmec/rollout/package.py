"""One actor as it is stored and sent: a line with its manifest entry, then its graph."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from uavmec.errors import UserError
from uavmec.policy.actors import Actor
from uavmec.policy.baselines import baseline_names, rule_actor
from uavmec.policy.bundle import ActorEntry, Graph, Role, read_graph, read_manifest, write_bundle
from uavmec.policy.loading import bundle_folder, check_fit, graph_actor, roles_of
from uavmec.rollout.shelf import Record
from uavmec.rollout.signing import Refused
from uavmec.scenario.schema import Scenario

MAX_PACKAGE_BYTES = 16_000_000  # of a candidate


class Header(Record):
    format: Literal[1] = 1
    role: Role
    trained_on: str
    entry: ActorEntry


def digest_of(package: bytes) -> str:
    return hashlib.sha256(package).hexdigest()


def check_size(package: bytes, error: type[Exception]) -> None:
    if len(package) > MAX_PACKAGE_BYTES:
        raise error(f"the actor is over a rollout's limit of {MAX_PACKAGE_BYTES:,} bytes")


def pack_bundle(folder: Path) -> dict[Role, bytes]:
    manifest, packages = read_manifest(folder), {}
    for role, entry in manifest.actors.items():
        named = entry.model_copy(update={"file": f"{role}-{entry.version}.onnx"})
        header = Header(role=role, trained_on=str(manifest.scenario.get("kind")), entry=named)
        packages[role] = header.encoded() + b"\n" + read_graph(folder, entry)
    return packages


def write_package(folder: Path, package: bytes, scenario: Scenario) -> None:
    header, content = unpack(package)
    entry = header.entry
    graph = Graph(content, entry.opset, entry.inputs, entry.outputs, entry.choices)
    write_bundle(folder, {header.role: graph}, scenario.model_dump(mode="json"), {"live": True})


def first_versions(policy: str, scenario: Scenario) -> Mapping[Role, bytes | str]:
    """A POLICY's packages, or the names of its rules."""
    if policy in baseline_names(scenario.kind):
        return {role: rule_actor(policy, role, scenario).version for role in roles_of(scenario)}
    return pack_bundle(bundle_folder(policy, scenario.kind))


def unpack(package: bytes) -> tuple[Header, bytes]:
    line, _, graph = package.partition(b"\n")
    try:
        header = Header.model_validate_json(line)
    except ValidationError as invalid:
        raise Refused(f"the actor's header is not valid: {invalid.errors()[0]['msg']}") from None
    if digest_of(graph) != header.entry.sha256:
        raise Refused("the graph does not have the hash in its header")
    return header, graph


@lru_cache(maxsize=8)  # the nodes of a process share an actor
def load_package(package: bytes, role: Role, scenario: Scenario) -> Actor:
    """onnxruntime sees only a graph that has passed every check."""
    header, graph = unpack(package)
    entry, origin = header.entry, f"version {header.entry.version}"
    if header.role != role or entry.joint_agents:
        raise Refused(f"{origin} is not an actor that one {role} can run")
    try:
        check_fit(entry, header.trained_on, role, scenario, origin)
        _check_graph(graph, entry, origin)
        return graph_actor(entry, graph, role, scenario, origin)
    except UserError as error:
        raise Refused(str(error)) from None


def release_actor(source: bytes | str, role: Role, scenario: Scenario) -> Actor:
    """Of a package, or of a rule's name."""
    if isinstance(source, str):
        return rule_actor(source, role, scenario)
    return load_package(source, role, scenario)


def _check_graph(graph: bytes, entry: ActorEntry, origin: str) -> None:
    import onnx  # a node that is never sent a version saves its memory
    from google.protobuf.message import DecodeError

    try:
        model = onnx.ModelProto.FromString(graph)
    except DecodeError:
        raise Refused(f"{origin} is not an ONNX graph") from None
    for part in _parts(model):
        if isinstance(part, onnx.TensorProto) and (part.data_location or part.external_data):
            raise Refused(f"{origin} refers to an outside file; export it as one file")
        if isinstance(part, onnx.NodeProto):
            nested = any(one.HasField("g") or one.graphs for one in part.attribute)
            if nested or part.domain not in ("", "ai.onnx"):  # a loop need never end
                raise Refused(f"{origin} uses {part.op_type[:40]}, which nodes do not run")
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in weights]
    for values, names in ((inputs, entry.inputs), (model.graph.output, entry.outputs)):
        kinds = [value.type.tensor_type for value in values]
        found = [(one.elem_type, [dim.dim_value for dim in one.shape.dim[1:]]) for one in kinds]
        # A width of 0 is one that the exporter left open.
        if found not in ([(onnx.TensorProto.FLOAT, [width])] for width in (len(names), 0)):
            raise Refused(
                f"{origin} has the wrong shape: its manifest promises one float32 matrix of "
                f"{len(names)} columns, and the graph has {[widths for _, widths in found]}"
            )


def _parts(message: Any) -> Iterator[Any]:
    """Every message within, since tensors sit in many places."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _parts(part)
