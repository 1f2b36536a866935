"""From a learner's actor to a checked ONNX graph."""

import copy
import logging
import warnings
from typing import Any

import numpy as np
import onnx
import torch
from torch import nn

from uavmec.arrays import Floats
from uavmec.errors import RunError
from uavmec.policy.bundle import Graph
from uavmec.policy.inference import OnnxGraph

OPSET = 17
_IR_VERSION = 8  # that of opset 17; a later one shuts out older runtimes for nothing
_SCORE_TOLERANCE = 1e-4
_CHOICES_THAT_MAY_DIFFER = 0.002  # rounding can turn a near tie


def export_actor(
    actor: nn.Module,
    inputs: tuple[str, ...],
    outputs: tuple[str, ...],
    choices: tuple[int, ...] | None,
    samples: Floats,
    joint_agents: int | None = None,
) -> Graph:
    """`samples` are rows of real inputs, on which onnxruntime must agree with torch."""
    actor = copy.deepcopy(actor).cpu().eval()
    together = joint_agents or 1
    samples = np.resize(samples, (max(len(samples) // together, 1) * together, len(inputs)))
    rows = torch.as_tensor(samples, dtype=torch.float32)
    with torch.random.fork_rng([]):  # a run goes the same way whenever it saves
        content = _serialised(actor, rows[:together].repeat(3, 1), together)
    with torch.no_grad():
        expected = actor(rows).numpy()
    found = OnnxGraph(content, len(inputs), len(outputs), "the exported actor", together)(samples)
    differing = ~(np.abs(found - expected) <= _SCORE_TOLERANCE).all(axis=1)
    if differing.mean() > (_CHOICES_THAT_MAY_DIFFER if choices else 0.0):
        raise RunError(
            f"the ONNX graph disagrees with torch on {differing.sum()} of {len(rows)} observations"
        )
    return Graph(content, OPSET, inputs, outputs, choices, joint_agents)


def _serialised(actor: nn.Module, example: torch.Tensor, together: int) -> bytes:
    rows = torch.export.Dim("agents") if together == 1 else together * torch.export.Dim("teams")
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)  # the exporter talks of its own internals
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                actor,
                (example,),
                input_names=["observation"],
                output_names=["action"],
                dynamic_shapes=({0: rows},),
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
            )
    finally:
        logging.disable(disabled)
    assert program is not None
    model: Any = program.model_proto
    graph = model.graph
    # The exporter's notes hold stack traces, and so the paths of the machine that trained.
    for part in (model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    graph.ClearField("value_info")
    model.ir_version = _IR_VERSION
    if [(entry.domain, entry.version) for entry in model.opset_import] != [("", OPSET)]:
        raise RunError(f"the exporter could not keep to opset {OPSET}; upgrade onnxscript")
    onnx.checker.check_model(model, full_check=True)
    content: bytes = model.SerializeToString()
    return content
