"""Matrix products that use AVX-512 on AMD processors, where torch's run at half the speed."""

from functools import cache
from typing import Any

import onnx
import torch
from llvmlite.binding import get_host_cpu_features

from uavmec.arrays import Singles
from uavmec.policy.inference import open_session

_HAS_ONEDNN = torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
_TORCH_IS_SLOW = all(map(get_host_cpu_features().get, ("sse4a", "avx512f")))  # only AMD has SSE4a


def is_worth_it(multiplications: int) -> bool:
    """For a pass through a network. The calls cost more than torch's, which small ones feel.

    Where its products are as fast, the gain is from fewer passes over rows that overflow the cache.
    """
    if _TORCH_IS_SLOW:
        return multiplications > 2_000_000
    return multiplications > 25_000_000 and torch.get_num_threads() == 1


def product(
    left: Singles, right: Singles, bias: Singles | None = None, relu: bool = False
) -> Singles:
    """`left @ right + bias`, and then a ReLU if asked for.

    onnxruntime has the cheapest calls, but threads of its own would vie with torch's.
    """
    several = _HAS_ONEDNN and torch.get_num_threads() > 1
    return (_on_torchs_threads if several else _on_one_thread)(left, right, bias, relu)


def _on_torchs_threads(left: Singles, right: Singles, bias: Singles | None, relu: bool) -> Singles:
    """torch ships oneDNN, but calls it only from compiled graphs."""
    operands = [None if one is None else torch.from_numpy(one) for one in (left, right.T, bias)]
    sums: torch.Tensor = torch.ops.mkldnn._linear_pointwise(*operands, "none", [], "")
    return (sums.relu_() if relu else sums).numpy()  # its own ReLU would hide a NaN


def _on_one_thread(left: Singles, right: Singles, bias: Singles | None, relu: bool) -> Singles:
    turned = not left.flags.c_contiguous, not right.flags.c_contiguous
    inputs = {"left": left.T if turned[0] else left, "right": right.T if turned[1] else right}
    if bias is not None:
        inputs["bias"] = bias
    result: Singles = _session(*turned, bias is not None, relu).run(["result"], inputs)[0]
    return result


@cache
def _session(turn_left: bool, turn_right: bool, biased: bool, relu: bool) -> Any:
    declared, added = (", float[?] bias", ", bias") if biased else ("", "")
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17]>
        product (float[?, ?] left, float[?, ?] right{declared}) => (float[?, ?] result) {{
            sums = Gemm <transA = {turn_left:d}, transB = {turn_right:d}> (left, right{added})
            result = {"Relu" if relu else "Identity"} (sums)
        }}
    """)
    return open_session(model.SerializeToString())
