"""Work that a GPU repeats as one CUDA graph, since launching its small kernels takes far longer
than running them. On the CPU the work is simply done.

A repeat runs none of the work's Python. So a value that changes on the host must come in through
`from_host`, and an effect on the host must go through `afterwards`.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import torch
from torch import Tensor

Result = TypeVar("Result")
Scalar = float | Tensor
_REHEARSALS = 3  # in which the libraries set themselves up, which a graph cannot hold


class HostParts:
    """What one run of the work asked of the host."""

    def __init__(self, buffers: list[Tensor]) -> None:
        """With no `buffers` from an earlier run, it makes and fills its own."""
        self.buffers, self._is_first = buffers, not buffers
        self.makers: list[Callable[[], Tensor]] = []
        self.effects: list[Callable[[], None]] = []

    def feed(self, make: Callable[[], Tensor], device: torch.device) -> Tensor:
        self.makers.append(make)
        if self._is_first:
            self.buffers.append(make().to(device))
        return self.buffers[len(self.makers) - 1]

    @contextmanager
    def noting(self) -> Iterator[None]:
        token = _noted.set(self)
        try:
            yield
        finally:
            _noted.reset(token)


_noted = ContextVar[HostParts | None]("noted", default=None)


def from_host(make: Callable[[], Tensor], device: torch.device) -> Tensor:
    """`make` is called anew for each repeat, in the same order."""
    parts = _noted.get()
    return parts.feed(make, device) if parts else make().to(device)


def number_from_host(make: Callable[[], float], device: torch.device) -> Scalar:
    return from_host(lambda: torch.tensor(make()), device) if _noted.get() else make()


def afterwards(effect: Callable[[], None]) -> None:
    if parts := _noted.get():
        parts.effects.append(effect)
    else:
        effect()


class Repeater:
    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._graphs: dict[Hashable, _Graph] = {}

    def run(self, key: Hashable, work: Callable[..., Result], *inputs: Tensor) -> Result:
        """`key` tells apart the courses that the work may take. The next run reuses the result."""
        if self._device.type != "cuda":
            return work(*inputs)
        key = key, *(one.shape for one in inputs)
        if key not in self._graphs:
            self._graphs[key] = _Graph([one.to(self._device, copy=True) for one in inputs])
        result: Result = self._graphs[key].run(work, inputs)
        return result


class _Graph:
    def __init__(self, inputs: list[Tensor]) -> None:
        self._inputs, self._runs = inputs, 0
        self._graph, self._parts = torch.cuda.CUDAGraph(), HostParts([])

    def run(self, work: Callable[..., Any], inputs: tuple[Tensor, ...]) -> Any:
        for buffer, given in zip(self._inputs, inputs, strict=True):
            buffer.copy_(given, non_blocking=True)
        self._runs += 1
        if self._runs <= _REHEARSALS:
            self._parts = HostParts([])
            with self._parts.noting(), _aside():
                self._result = work(*self._inputs)
        else:
            if self._runs == _REHEARSALS + 1:
                # Buffers made now would share memory with the graph's earlier tensors.
                self._parts = HostParts(self._parts.buffers)
                with self._parts.noting(), torch.cuda.graph(self._graph, stream=_side_stream()):
                    self._result = work(*self._inputs)
            for buffer, make in zip(self._parts.buffers, self._parts.makers, strict=True):
                buffer.copy_(make(), non_blocking=True)
            self._graph.replay()
        for effect in self._parts.effects:
            effect()
        return self._result


@cache
def _side_stream() -> torch.cuda.Stream:
    """The default stream cannot be captured."""
    return torch.cuda.Stream()  # type: ignore[no-untyped-call]


@contextmanager
def _aside() -> Iterator[None]:
    _side_stream().wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(_side_stream()):
        yield
    torch.cuda.current_stream().wait_stream(_side_stream())
