import json
import shutil

import numpy as np
import onnx
import pytest
from support import ROOT, simulate

from uavmec import UserError, load_scenario
from uavmec.policy.bundle import Graph, read_manifest, write_bundle
from uavmec.policy.loading import load_policy

MODELS = ROOT / "models"


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(MODELS / "access", tmp_path / "bundle")


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def linear_graph(weights):
    rows, columns = weights.shape
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]>'
        f"g (float[n, {rows}] x) => (float[n, {columns}] y) {{ y = MatMul(x, w) }}"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights.astype(np.float32), "w"))
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("kind", "baseline", "limit"),
    [("access", "max-weight", 0.95), ("fleet", "fupc", 0.60), ("swarm", "follow", 0.97)],
)
def test_shipped_policies_beat_their_baselines_on_unseen_seeds(kind, baseline, limit):
    shipped, rule = (
        simulate(load_scenario(kind), name, 200, seed=4242, delays=False)["cost"]
        for name in ("shipped", baseline)
    )
    assert shipped <= limit * rule


@pytest.mark.parametrize("kind", ["access", "fleet", "swarm"])
def test_shipped_graphs_are_whole_plain_and_nameless(kind):
    manifest = read_manifest(MODELS / kind)
    assert manifest.training["command"].startswith(f"uavmec train {kind}")
    for entry in manifest.actors.values():
        content = (MODELS / kind / entry.file).read_bytes()
        model = onnx.load_from_string(content)
        assert [(one.domain, one.version) for one in model.opset_import] == [("", 17)]
        assert not any(tensor.external_data for tensor in model.graph.initializer)
        assert b".py" not in content


def test_a_graph_gets_the_columns_that_its_manifest_names(tmp_path):
    graph = Graph(
        linear_graph(np.eye(2)), 17, ("bs_backlog_mb", "backlog_mb"), ("uav_score", "bs_score")
    )
    write_bundle(tmp_path, {"terminal": graph}, {"kind": "access"}, {})
    policy = load_policy(str(tmp_path), load_scenario("access"))
    assert policy.score(np.arange(8.0)).tolist() == [6, 2]


def test_a_choice_that_does_not_exist_keeps_the_uav_still(tmp_path):
    outputs = ("heading", "distance", "destination")
    graph = Graph(linear_graph(np.ones((1, 3))), 17, ("east_m",), outputs, (12, 7, 4))
    write_bundle(tmp_path, {"uav": graph}, {"kind": "fleet"}, {})
    rows = np.array([[2.0], [5.0], [-1.0], [np.nan]])
    assert load_policy(str(tmp_path), load_scenario("fleet")).steer(rows)[:, 1].tolist() == [
        2,
        0,
        0,
        0,
    ]


def test_writing_again_removes_only_the_old_graph(bundle):
    (bundle / "notes.onnx").write_text("mine")
    graph = Graph(linear_graph(np.eye(2)), 17, ("uav_gain", "bs_gain"), ("uav_score", "bs_score"))
    write_bundle(bundle, {"terminal": graph}, {}, {})
    new = read_manifest(bundle).actors["terminal"].file
    assert {path.name for path in bundle.iterdir()} == {"manifest.json", "notes.onnx", new}


def test_an_altered_graph_is_refused(bundle):
    (graph,) = bundle.glob("*.onnx")
    graph.write_bytes(graph.read_bytes()[:-1])
    with pytest.raises(UserError, match="hash"):
        load_policy(str(bundle), load_scenario("access"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest.update(format=3), "upgrade"),
        (lambda manifest: manifest.pop("actors"), "actors"),
        (lambda manifest: manifest["actors"]["terminal"].update(file="../x.onnx"), "file"),
        (lambda manifest: manifest["actors"]["terminal"].update(inputs=["wind"]), "observe wind"),
        (lambda manifest: manifest["actors"]["terminal"].update(inputs=["bs_gain"]), "rows of 1"),
    ],
)
def test_a_wrong_manifest_is_refused(bundle, change, message):
    edit_manifest(bundle, change)
    with pytest.raises(UserError, match=message):
        load_policy(str(bundle), load_scenario("access"))


@pytest.mark.parametrize(
    ("name", "kind", "changes", "message"),
    [
        (MODELS / "access", "swarm", [], "no uav actor"),
        (MODELS / "swarm", "fleet", [], "made for swarm"),
        ("shipped", "fleet", ["flight.headings=8"], r"\(12, 7, 4\).*\(8, 7, 4\)"),
        ("fupc", "access", [], "max-weight"),
        (ROOT / "sim", "access", [], "manifest.json cannot be read"),
    ],
)
def test_a_policy_that_does_not_fit_is_refused(name, kind, changes, message):
    with pytest.raises(UserError, match=message):
        load_policy(str(name), load_scenario(kind, changes))
