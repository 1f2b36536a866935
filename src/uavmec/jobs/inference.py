"""The handler that runs an ONNX model. One array travels as .npy, and several as .npz by name."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uavmec.policy.inference import open_session

Arrays = NDArray[Any] | Mapping[str, NDArray[Any]]
_MAX_UNPACKED_BYTES = 256_000_000


def pack_arrays(arrays: Arrays) -> bytes:
    stream = io.BytesIO()
    if isinstance(arrays, Mapping):
        named: dict[str, Any] = dict(arrays)
        np.savez(stream, **named)
    else:
        np.save(stream, arrays, allow_pickle=False)
    return stream.getvalue()


def unpack_arrays(content: bytes) -> Arrays:
    if not content.startswith((b"\x93NUMPY", b"PK")):  # numpy would speak of pickles
        raise ValueError("the bytes are not a .npy or .npz file; make them with pack_arrays")
    loaded = np.load(io.BytesIO(content), allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return loaded
    if sum(entry.file_size for entry in loaded.zip.infolist()) > _MAX_UNPACKED_BYTES:
        raise ValueError(f"the arrays unpack to over {_MAX_UNPACKED_BYTES:,} bytes")
    return dict(loaded)


class OnnxHandler:
    def __init__(self, model: str | Path) -> None:
        self._session = open_session(str(model))
        self._inputs = [item.name for item in self._session.get_inputs()]
        self._outputs = [item.name for item in self._session.get_outputs()]

    def __call__(self, payload: bytes) -> bytes:
        given = unpack_arrays(payload)
        feed = given if isinstance(given, Mapping) else dict.fromkeys(self._inputs[:1], given)
        outputs = self._session.run(self._outputs, feed)
        named = dict(zip(self._outputs, outputs, strict=True))
        if odd := [name for name, one in named.items() if not isinstance(one, np.ndarray)]:
            raise TypeError(f"the model's output {odd[0]} is not a tensor")
        return pack_arrays(outputs[0] if len(outputs) == 1 else named)
