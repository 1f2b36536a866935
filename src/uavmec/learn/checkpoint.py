"""A training run's whole state in one safetensors file, which holds no pickle."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from uavmec.errors import UserError
from uavmec.files import replacing

FORMAT = 1
_TENSOR = "$tensor"


def write_checkpoint(path: Path, state: dict[str, Any]) -> None:
    """`state` is a tree of JSON values and tensors."""
    tensors: dict[str, Tensor] = {}

    def reference(tensor: Tensor) -> dict[str, str]:
        name = str(len(tensors))
        tensors[name] = tensor.detach().to("cpu", copy=True).contiguous()  # none may share memory
        return {_TENSOR: name}

    tree = json.dumps(state, default=reference)
    with replacing(path) as draft:
        save_file(tensors, draft, {"format": str(FORMAT), "state": tree})


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Tensors come back on the CPU, wherever they were."""
    try:
        with safe_open(path, "pt") as file:
            about = file.metadata() or {}
            if int(about["format"]) > FORMAT:
                raise UserError(
                    f"{path}: format is {about['format']}, but this uavmec reads {FORMAT}; "
                    "upgrade it"
                )
            state: dict[str, Any] = json.loads(
                about["state"],
                object_hook=lambda node: (
                    file.get_tensor(node[_TENSOR]).clone() if _TENSOR in node else node
                ),
            )
            return state
    except UserError:
        raise
    except (SafetensorError, OSError, KeyError, ValueError) as error:
        raise UserError(
            f"{path} is damaged, or not a checkpoint ({error}); copy it again, or remove it to "
            "start over"
        ) from None
