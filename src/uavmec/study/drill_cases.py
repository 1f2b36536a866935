"""The drill's bundles: the shipped ones, with a few operators added behind an actor's outputs."""

import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import onnx.parser

from uavmec.policy.bundle import Graph, Role, read_graph, read_manifest, write_bundle
from uavmec.policy.loading import SHIPPED, bundle_folder, load_policy
from uavmec.scenario.loading import load_scenario
from uavmec.worlds.evaluation import evaluate, make_world

# Each makes `d_out` of `d_given`, the actor's outputs, and `d_rows`, its inputs.
_WAVE = """
    d_columns = Constant <value = int64[2] {0, 1}> ()
    d_gains = Gather <axis = 1> (d_rows, d_columns)
    d_tiny = Constant <value = float {1e-30}> ()
    d_positive = Add (d_gains, d_tiny)
    d_logs = Log (d_positive)
    d_fast = Constant <value = float {1000.0}> ()
    d_phase = Mul (d_logs, d_fast)
    d_wave = Sin (d_phase)
"""  # as good as random, and yet a function of the inputs
_SAME = "d_out = Identity (d_given)"
_NAN = f"""{_WAVE}
    d_edge = Constant <value = float {{0.9999}}> ()
    d_room = Sub (d_edge, d_wave)
    d_root = Sqrt (d_room)
    d_none = Sub (d_root, d_root)
    d_out = Add (d_given, d_none)
"""  # on one input in a hundred
_CALIBRATION_EPISODES, _MEASURED_EPISODES = 150, 400
_BISECTIONS = 8


def _affine(factors: str, offsets: str, given: str = "d_given") -> str:
    return f"""
        d_factors = Constant <value = float[{factors.count(",") + 1}] {{{factors}}}> ()
        d_offsets = Constant <value = float[{offsets.count(",") + 1}] {{{offsets}}}> ()
        d_scaled = Mul ({given}, d_factors)
        d_out = Add (d_scaled, d_offsets)
    """


def _noisy(part: float) -> str:
    return f"""{_WAVE}
        d_size = Constant <value = float {{{part / (1.0 - part) / 2.0:f}}}> ()
        d_noise = Mul (d_wave, d_size)
        d_sum = Add (d_given, d_noise)
        {_affine(f"{0.999 * (1.0 - part):f}", f"{part / 2.0 + 1e-5:f}", "d_sum")}
    """


_INFLATED = _affine("0.125", "0.875")
_NEVER_MOVES = _affine("1.0, 0.0, 1.0", "0.0, 0.0, 0.0")
ALWAYS_FORWARDS = _affine("1.0, 1.0, 0.0", "0.0, 0.0, 3.0")


@dataclass(frozen=True)
class Case:
    """A version is the operators to add, or the cost that noise must give, over the shipped."""

    kind: str
    role: Role
    stable: str | float | None
    candidate: str | float | None


CASES = {
    "worse": Case("access", "terminal", None, 1.1),
    "greedy": Case("access", "terminal", None, _INFLATED),
    "parked": Case("swarm", "uav", ALWAYS_FORWARDS, _NEVER_MOVES),
    "same": Case("access", "terminal", None, _SAME),
    "better": Case("access", "terminal", 1.0 / 0.95, None),
    "better-flight": Case("swarm", "uav", ALWAYS_FORWARDS, None),
    "nan": Case("access", "terminal", 1.0 / 0.95, _NAN),
}


def write_case(case: Case, folder: Path) -> float:
    """Write `stable` and `candidate` there. Returns the gap in cost, on episodes of its own."""
    costs = []
    for name, edit in (("stable", case.stable), ("candidate", case.candidate)):
        if isinstance(edit, float):
            edit = _noisy(_noise_for(edit, case.kind, folder.parent / ".calibration"))
        write_edited(case.kind, case.role, edit, folder / name)
        episodes = _MEASURED_EPISODES if case.kind == "access" else _MEASURED_EPISODES // 4
        costs.append(_cost(case.kind, str(folder / name), 2, episodes))
    return costs[1] / costs[0] - 1.0


@cache
def _noise_for(ratio: float, kind: str, scratch: Path) -> float:
    wanted = ratio * _cost(kind, SHIPPED, 1, _CALIBRATION_EPISODES)
    low, high = 0.0, 0.6
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2.0
        write_edited(kind, "terminal", _noisy(middle), scratch)
        too_dear = _cost(kind, str(scratch), 1, _CALIBRATION_EPISODES) > wanted
        low, high = (low, middle) if too_dear else (middle, high)
    shutil.rmtree(scratch)
    return (low + high) / 2.0


def _cost(kind: str, policy: str, seed: int, episodes: int) -> float:
    scenario = load_scenario(kind)
    world, slots = make_world(scenario), scenario.episode_slots
    cost: float = evaluate(
        world, load_policy(policy, scenario), seed, range(episodes), slots, False
    )["cost"]
    return cost


def write_edited(kind: str, role: Role, operators: str | None, out: Path) -> None:
    source = bundle_folder(SHIPPED, kind)
    manifest, graphs = read_manifest(source), {}
    for own, entry in manifest.actors.items():
        content = read_graph(source, entry)
        content = with_operators(content, operators) if operators and own == role else content
        graphs[own] = Graph(content, entry.opset, entry.inputs, entry.outputs, entry.choices)
    write_bundle(out, graphs, manifest.scenario, {"command": "uavmec rollout drill"})


def with_operators(content: bytes, operators: str) -> bytes:
    model = onnx.ModelProto.FromString(content)
    graph, (output,) = model.graph, model.graph.output
    for old, new in ((graph.input[0].name, "d_rows"), (output.name, "d_given")):
        graph.node.append(onnx.helper.make_node("Identity", [old], [new]))
    graph.node.extend(onnx.parser.parse_graph(f"tail () => () {{ {operators} }}").node)
    output.name = "d_out"
    edited: bytes = model.SerializeToString()
    return edited
