"""What a node can tell of its own actor, with no ground link."""

import math
from collections import defaultdict, deque
from collections.abc import Callable

import numpy as np

from uavmec.arrays import Floats
from uavmec.policy.actors import Actor

RUNAWAY_RATIO = 10.0  # times Q_th
_QUEUE_SLOTS = 50
_NEGLECTED_SLOTS = 40  # of those
_MISSES, _MISS_WINDOW = 3, 100  # one miss may be the host's doing
_ABOVE_SCORES = (math.nextafter(1.0, 2.0),) * 2


class Tripped(Exception):
    """An actor must not be obeyed again. The message says why."""


def checked(actor: Actor, rows: Floats) -> Floats:
    """A graph's outputs, if all of them are actions."""
    assert actor.graph
    try:
        actions = actor.graph(rows)
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise Tripped(f"it raised: {' '.join(str(error).split())[:200]}") from None
    choices = actor.choices
    if actions.shape != (len(rows), len(choices) if choices else 2):
        raise Tripped(f"it gave the shape {actions.shape}")
    if len(rows) == 1:  # as on a node, where numpy's calls would take longer than the graph
        pairs = zip(actions[0].tolist(), choices or _ABOVE_SCORES, strict=True)
        in_range = all(0.0 <= value < limit for value, limit in pairs)
    else:
        in_range = bool(((actions >= 0.0) & (actions < np.array(choices or _ABOVE_SCORES))).all())
    if not in_range:
        raise Tripped("it gave NaN" if np.isnan(actions).any() else "its output was out of range")
    return actions


class Watchdog:
    def __init__(self, clock_s: Callable[[], float], deadline_s: float, limit_mb: float) -> None:
        self._clock_s, self._deadline_s, self._limit_mb = clock_s, deadline_s, limit_mb
        self._late: dict[str, deque[bool]] = defaultdict(lambda: deque(maxlen=_MISS_WINDOW))
        self._queue: deque[tuple[float, bool]] = deque(maxlen=_QUEUE_SLOTS)

    def run(self, actor: Actor, rows: Floats) -> Floats:
        started_s = self._clock_s()
        actions, late = checked(actor, rows), self._late[actor.version]
        late.append(self._clock_s() - started_s > self._deadline_s)
        if late[-1] and sum(late) >= _MISSES:
            late.clear()
            raise Tripped(f"it missed its deadline of {self._deadline_s:.3g} s {_MISSES} times")
        return actions

    def runs_away(self, backlog_mb: float, is_neglected: Callable[[], bool]) -> bool:
        """An overload makes any queue long. A policy is to blame only if it also neglects it."""
        if backlog_mb <= self._limit_mb:
            self._queue.clear()
            return False
        self._queue.append((backlog_mb, is_neglected()))
        grew = len(self._queue) == _QUEUE_SLOTS and backlog_mb > self._queue[0][0]
        return grew and sum(one for _, one in self._queue) >= _NEGLECTED_SLOTS

    def forget_queue(self) -> None:
        self._queue.clear()
