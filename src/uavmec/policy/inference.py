"""Running an actor's ONNX graph."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnxruntime

from uavmec.arrays import Floats
from uavmec.errors import UserError


def open_session(model: bytes | str, is_small: bool = False) -> Any:
    options = onnxruntime.SessionOptions()
    # Default thread pools stall when many processes share a host.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_reuse = not is_small  # its bookkeeping costs more than small operators
    options.log_severity_level = 4  # errors are raised, so need no second telling
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


class OnnxGraph:
    """A graph with one float32 matrix in and one out, which is tried once as it loads."""

    def __init__(
        self, content: bytes, inputs: int, outputs: int, origin: str, together: int = 1
    ) -> None:
        rows, self._of_thread = 2 * together, threading.local()
        self._inputs, self._outputs = inputs, outputs
        try:
            self._session = open_session(content, is_small=True)
            (self._input,) = (item.name for item in self._session.get_inputs())
            (self._output,) = (item.name for item in self._session.get_outputs())
            tried = self(np.zeros((rows, inputs)))
            shape, self._output_type = tried.shape, tried.dtype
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
        if len(rows) == 1:
            return self._for_one(rows)
        feed = {self._input: rows.astype(np.float32)}
        result: Floats = self._session.run([self._output], feed)[0]
        return result

    def _for_one(self, row: Floats) -> Floats:
        """As on a node. Handing arrays over would take a third of the time, so two stay bound."""
        own = self._of_thread
        if not hasattr(own, "binding"):
            own.row = np.empty((1, self._inputs), np.float32)
            own.action = np.empty((1, self._outputs), self._output_type)
            share = onnxruntime.OrtValue.ortvalue_from_numpy
            own.binding = self._session.io_binding()
            own.binding.bind_ortvalue_input(self._input, share(own.row))
            own.binding.bind_ortvalue_output(self._output, share(own.action))
        own.row[:] = row
        self._session.run_with_iobinding(own.binding)
        action: Floats = own.action.copy()
        return action


def columns_of(wanted: Sequence[str], fields: Sequence[str]) -> slice | list[int]:
    if tuple(wanted) == tuple(fields[: len(wanted)]):
        return slice(len(wanted))
    return [fields.index(name) for name in wanted]
