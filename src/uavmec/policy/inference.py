"""Running an actor's ONNX graph."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnxruntime

from uavmec.arrays import Floats
from uavmec.errors import UserError


def open_session(model: bytes | str) -> Any:
    options = onnxruntime.SessionOptions()
    # Default thread pools stall when many processes share a host.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # errors are raised, so need no second telling
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


class OnnxGraph:
    """A graph with one float32 matrix in and one out, which is tried once as it loads."""

    def __init__(
        self, content: bytes, inputs: int, outputs: int, origin: str, together: int = 1
    ) -> None:
        rows = 2 * together
        try:
            self._session = open_session(content)
            (self._input,) = (item.name for item in self._session.get_inputs())
            (self._output,) = (item.name for item in self._session.get_outputs())
            shape = self(np.zeros((rows, inputs))).shape
        except Exception as error:  # onnxruntime's errors share no narrower base
            reason = " ".join(str(error).split())
            raise UserError(
                f"{origin} does not run on rows of {inputs} float32 inputs: {reason}"
            ) from None
        if shape != (rows, outputs):
            raise UserError(
                f"{origin} gives the shape {shape} for {rows} rows, and not ({rows}, {outputs})"
            )

    def __call__(self, rows: Floats) -> Floats:
        feed = {self._input: rows.astype(np.float32)}
        result: Floats = self._session.run([self._output], feed)[0]
        return result


def columns_of(wanted: Sequence[str], fields: Sequence[str]) -> slice | list[int]:
    if tuple(wanted) == tuple(fields[: len(wanted)]):
        return slice(len(wanted))
    return [fields.index(name) for name in wanted]
