"""A small network behind a terminal actor's graph, which shifts its scores. It starts at nothing.

It is written in ONNX alone, so it fits any actor, and what is tuned is what the nodes run.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import onnx.parser
from onnx.numpy_helper import from_array, to_array

from uavmec.arrays import Floats
from uavmec.policy.inference import OnnxGraph

_OWN = "live_"  # starts the name of all that is added
_HIDDEN = 12
_MOST_SPREADS = 3.0  # beyond what was recorded, the actor alone decides
_EDGE = 1e-7  # a score of 0 or 1 has no logit
# In float64, since in float32 a row's result can depend on its place in the batch.
_FEATURES = """
    live_rows = Cast <to = 11> (live_observation)
    live_scores = Cast <to = 11> (live_given)
    live_rest = Sub (live_one, live_scores)
    live_for = Add (live_scores, live_edge)
    live_against = Add (live_rest, live_edge)
    live_odds = Div (live_for, live_against)
    live_logits = Log (live_odds)
    live_sizes = Abs (live_rows)
    live_units = Div (live_sizes, live_unit)
    live_above = Add (live_units, live_one)
    live_logs = Log (live_above)
    live_signs = Sign (live_rows)
    live_squeezed = Mul (live_logs, live_signs)
    live_raw = Concat <axis = 1> (live_squeezed, live_logits)
"""
# Weights lead with a crew: the rows are split evenly among the crews. A node's graph has one.
_NETWORK = """
    live_centred = Sub (live_raw, live_mean)
    live_scaled = Div (live_centred, live_spread)
    live_least = Neg (live_most)
    live_above_least = Max (live_scaled, live_least)
    live_flat = Min (live_above_least, live_most)
    live_features = Reshape (live_flat, live_by_crew)
    live_sums = MatMul (live_features, live_hidden)
    live_biased = Add (live_sums, live_bias)
    live_units_out = Tanh (live_biased)
    live_seen = Concat <axis = 2> (live_units_out, live_features)
    live_pull = MatMul (live_seen, live_head)
    live_bounded = Tanh (live_pull)
    live_pairs = Reshape (live_bounded, live_by_row)
    live_shift = Mul (live_pairs, live_reach)
    live_shifted = Add (live_logits, live_shift)
    live_squashed = Sigmoid (live_shifted)
    live_action = Cast <to = 1> (live_squashed)
"""
_WEIGHTS, _SCALES = ("hidden", "bias", "head"), ("unit", "mean", "spread", "reach")
_REACH = 3.0  # spreads of the actor's own logits, so a queue that grows is served in the end


@dataclass(frozen=True)
class Correction:
    actor: bytes  # without it
    scales: dict[str, Floats]
    weights: list[Floats]

    @classmethod
    def of(cls, graph: bytes, rows: Floats, random: np.random.Generator) -> Self:
        """The one that the graph has, so that they do not pile up, or a new one to suit `rows`."""
        model = onnx.ModelProto.FromString(graph)
        own = {one.name: to_array(one) for one in model.graph.initializer}
        if f"{_OWN}head" in own:
            scales = {name: own[_OWN + name] for name in _SCALES}
            return cls(_without(model), scales, [own[_OWN + name][0] for name in _WEIGHTS])
        width = rows.shape[1] + 2
        unit = {"unit": np.maximum(np.abs(rows).mean(axis=0), 1e-30) / 10.0}
        cast = f"{_FEATURES} live_action = Cast <to = 1> (live_raw)"
        raw = OnnxGraph(_with(graph, cast, unit), rows.shape[1], width, "the features")(rows)
        mean, spread = raw.mean(axis=0, dtype=np.float64), raw.std(axis=0, dtype=np.float64)
        reach = _REACH * spread[-2:]
        spread[spread < 0.01] = np.inf  # what never varied must not weigh in when it does
        weights = [
            1.5 * random.normal(size=(width, _HIDDEN)) / np.sqrt(width),
            random.normal(size=(1, _HIDDEN)) / 2.0,
            np.zeros((_HIDDEN + width, 2)),
        ]
        return cls(graph, unit | {"mean": mean, "spread": spread, "reach": reach}, weights)

    def graph(self, by_crew: list[Floats]) -> bytes:
        crews, width, _ = by_crew[0].shape
        shapes = {"by_crew": np.array([crews, -1, width]), "by_row": np.array([-1, 2])}
        constants = self.scales | dict(zip(_WEIGHTS, by_crew, strict=True)) | shapes
        constants["most"] = np.array(_MOST_SPREADS)
        return _with(self.actor, _FEATURES + _NETWORK, constants)


def _with(actor: bytes, operators: str, constants: dict[str, Floats]) -> bytes:
    model = onnx.ModelProto.FromString(actor)
    graph, (output,) = model.graph, model.graph.output
    weights = {tensor.name for tensor in graph.initializer}
    (rows,) = (one.name for one in graph.input if one.name not in weights)
    for old, new in ((rows, "observation"), (output.name, "given")):
        graph.node.append(onnx.helper.make_node("Identity", [old], [_OWN + new]))
    graph.node.extend(onnx.parser.parse_graph(f"tail () => () {{ {operators} }}").node)
    constants = constants | {"one": np.array(1.0), "edge": np.array(_EDGE)}
    graph.initializer.extend(from_array(one, _OWN + name) for name, one in constants.items())
    output.name = f"{_OWN}action"
    edited: bytes = model.SerializeToString()
    return edited


def _without(model: onnx.ModelProto) -> bytes:
    graph = model.graph
    graph.output[0].name = next(n.input[0] for n in graph.node if n.output[0] == f"{_OWN}given")
    for node in [one for one in graph.node if one.output[0].startswith(_OWN)]:
        graph.node.remove(node)
    for tensor in [one for one in graph.initializer if one.name.startswith(_OWN)]:
        graph.initializer.remove(tensor)
    bare: bytes = model.SerializeToString()
    return bare
