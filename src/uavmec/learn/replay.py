"""One replay buffer for all the agents of a kind."""

from typing import Any

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from uavmec.learn.cuda_graphs import from_host

Batch = dict[str, Tensor]


class Replay:
    """A ring of transitions, kept on the device that learns from them."""

    def __init__(self, transitions: int, agents: int, device: torch.device) -> None:
        """It holds that many `transitions` of single agents, in rows of `agents`."""
        self.capacity, self.agents, self._device = max(transitions // agents, 1), agents, device
        self._columns: Batch = {}
        self._written = 0

    def __len__(self) -> int:
        return min(self._written, self.capacity)

    def add(self, **columns: Tensor | ArrayLike) -> None:
        rows = {name: torch.as_tensor(value)[-self.capacity :] for name, value in columns.items()}
        count = len(next(iter(rows.values())))
        first = self._written % self.capacity
        fitting = min(count, self.capacity - first)
        for name, values in rows.items():
            dtype = torch.float32 if values.is_floating_point() else values.dtype
            if name not in self._columns:
                shape = (self.capacity, *values.shape[1:])
                self._columns[name] = torch.empty(shape, dtype=dtype, device=self._device)
            self._columns[name][first : first + fitting] = values[:fitting]
            if fitting < count:
                self._columns[name][: count - fitting] = values[fitting:]
        self._written += count

    def sample(self, size: int) -> Batch:
        rows = from_host(lambda: torch.randint(len(self), (size,)), self._device)
        return {name: column.index_select(0, rows) for name, column in self._columns.items()}

    def state(self) -> dict[str, Any]:
        filled = {name: column[: len(self)] for name, column in self._columns.items()}
        return {"written": self._written, "columns": filled}

    def restore(self, state: dict[str, Any]) -> None:
        self._written = 0
        if state["columns"]:
            self.add(**state["columns"])
        self._written = state["written"]
