from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

from uavmec.policy.inference import OnnxGraph


def graph(body, output_type="float"):
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17]>
        actor (float[rows, 3] seen) => ({output_type}[rows, 3] done) {{ {body} }}
    """)
    return OnnxGraph(model.SerializeToString(), 3, 3, "it")


@pytest.mark.parametrize(
    ("body", "output_type", "expected"),
    [
        ("done = Identity(seen)", "float", lambda rows: rows),
        ("twice = Add(seen, seen) done = Neg(twice)", "float", lambda rows: -2 * rows),
        ("done = Cast <to = 7> (seen)", "int64", lambda rows: rows),
    ],
)
def test_rows_that_come_alone_from_many_threads_keep_their_own_actions(body, output_type, expected):
    actor, rows = graph(body, output_type), np.arange(6000.0).reshape(-1, 3)
    with ThreadPoolExecutor(4) as threads:
        alone = np.concatenate([*threads.map(actor, rows[:, np.newaxis])])
    np.testing.assert_array_equal(alone, expected(rows))
    np.testing.assert_array_equal(alone, actor(rows), strict=True)
