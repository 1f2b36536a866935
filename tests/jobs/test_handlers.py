import os
import time

import numpy as np
import onnx
import onnx.parser
import psutil
import pytest

from uavmec import UserError, pack_arrays, unpack_arrays
from uavmec.jobs.handlers import handler_sources, load_handler
from uavmec.jobs.processes import ProcessRunner
from uavmec.jobs.runner import run_handler

HANDLER = """
import ctypes, os

def obey(payload):
    if payload == b"hang":
        ctypes.PyDLL(None).sleep(600)  # with the interpreter's lock held
    if payload == b"crash":
        os.abort()
    if payload == b"raise":
        raise SystemExit("no")
    return str(os.getpid()).encode()
"""
MODEL = """
<ir_version: 9, opset_import: ["" : 18]>
both (float[N] a, float[N] b) => (float[N] sum, float[N] product) {
    sum = Add (a, b)
    product = Mul (a, b)
}
"""


def test_a_handler_that_hangs_crashes_or_raises_fails_its_own_job_only(write):
    before = psutil.Process().children()
    runner = ProcessRunner({"obey": f"{write('h.py', HANDLER)}:obey"}, timeout_s=5.0)
    try:
        payloads = b"hang", b"hang", b"", b"crash", b"", b"raise", b""
        hung, _, *others = futures = [runner.start("obey", one) for one in payloads]
        assert int(others[0].result(60).output) != os.getpid() and not hung.done()
        errors = [one.result(60).error.removeprefix("handler_") for one in futures]
        assert errors == ["timeout", "timeout", "", "failed", "", "failed", ""]
        assert not runner.start("obey", b"").result(60).error
        last = runner.start("obey", b"hang")
        time.sleep(0.2)
    finally:
        runner.close()
    assert last.result(5).error and psutil.Process().children() == before


def test_the_onnx_handler_takes_and_gives_arrays_by_name(tmp_path):
    onnx.save(onnx.parser.parse_model(MODEL), tmp_path / "m.onnx")
    handler, a, b = load_handler(str(tmp_path / "m.onnx")), *np.float32([[1, 2], [3, 4]])
    found = unpack_arrays(handler(pack_arrays({"a": a, "b": b})))
    assert {name: one.tolist() for name, one in found.items()} == {"sum": [4, 6], "product": [3, 8]}
    np.save(tmp_path / "o.npy", np.array([print]), allow_pickle=True)
    for payload, words in (
        (pack_arrays(a), "['b']"),
        (b"\x80\x04", "not a .npy"),
        ((tmp_path / "o.npy").read_bytes(), "allow_pickle=False"),
    ):
        assert words in run_handler(handler, payload).detail


def test_a_handler_that_cannot_be_had_is_refused_at_the_start(write):
    code, model = write("h.py", HANDLER), write("m.onnx", "junk")
    for pairs, words in (
        ([str(model)], "must be NAME="),
        (["a=none.onnx"], "has no file none.onnx"),
        (["a=none.py:f"], "there is no none.py"),
        ([f"a={model}", f"a={model}"], "two handlers named a"),
        ([f"a={code}:other"], "has no function other"),
        ([f"a={model}"], "the handler a cannot be loaded"),
    ):
        with pytest.raises(UserError, match=words):
            ProcessRunner(handler_sources(pairs), 1.0)
