"""What is known of a run, live or recorded, in the form that the dashboard draws."""

import threading
import time
from bisect import bisect_right
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

SHOWN_SLOTS, _TRACK_SLOTS = 600, 120
_STALE_S, _STALE_SLOTS = 3.0, 4  # both, before the ground counts as silent
_LISTS = (
    *("figures", "east_m", "north_m", "up_m", "queue_mb", "battery_fraction"),
    *("health", "detail", "policy_version", "link_from", "link_to"),
)
View = dict[str, Any]


class Moment(NamedTuple):
    slot: int
    figures: list[float]
    uavs_m: list[tuple[float, float]]
    packed: bytes  # the whole view, which takes far less room so


def as_view(overview: Any) -> View:
    """Of an Overview message, by rclpy or by rosbags."""
    lists = ((key, getattr(overview, key)) for key in _LISTS)
    plain = {key: one if isinstance(one, list) else one.tolist() for key, one in lists}
    return {"slot": overview.slot, **plain}


class Board:
    """One thread may add to it while others read."""

    def __init__(self, kept_slots: int | None = SHOWN_SLOTS) -> None:
        self.about: dict[str, Any] = {}
        self.summary: dict[str, Any] = {}
        self.moments: list[Moment] = []
        self.rollouts: list[dict[str, Any]] = []
        self.revision_of_views = 0
        self._kept_slots, self._early = kept_slots, list[View]()
        self._lock, self._heard_s = threading.Lock(), time.monotonic()

    @property
    def is_stale(self) -> bool:
        slot_s = self.about["scenario"]["slot_s"] / min(self.about["speed"], 1.0)
        return time.monotonic() > self._heard_s + max(_STALE_S, _STALE_SLOTS * slot_s)

    def take(self, topic: str, content: dict[str, Any]) -> None:
        with self._lock:
            if topic == "about":
                same = content["nodes"] == self.about.get("nodes")
                self.about, self.moments = content, self.moments if same else []
            elif topic == "summary":
                self.summary = content
            else:
                self.rollouts = [*([] if self._kept_slots else self.rollouts), content]
        while self.about and self._early:  # DDS keeps no order between topics
            self.add(self._early.pop(0))

    def add(self, view: View) -> None:
        self.revision_of_views, self._heard_s = self.revision_of_views + 1, time.monotonic()
        if not self.about:
            self._early = [*self._early[-SHOWN_SLOTS:], view]
        elif len(view["health"]) == len(self.about["nodes"]):
            places = zip(self.about["nodes"], view["east_m"], view["north_m"], strict=True)
            uavs_m = [(east, north) for name, east, north in places if name.startswith("uav")]
            moment = Moment(view["slot"], view["figures"], uavs_m, msgspec.msgpack.encode(view))
            with self._lock:
                while self.moments and self.moments[-1].slot >= moment.slot:
                    self.moments.pop()  # the swarm has started again
                self.moments.append(moment)
                del self.moments[: -(self._kept_slots or len(self.moments))]

    def latest(self) -> View | None:
        return view_of(self.moments[-1]) if self.moments else None

    def state(self, slot: int | None = None) -> dict[str, Any]:
        """As of that slot, or now. Empty until there is anything to show."""
        with self._lock:
            about, moments, rollouts = self.about, self.moments, self.rollouts
            if not moments:
                return {}
            end = len(moments) if slot is None else max(_upto(moments, slot), 1)
            shown, span = (
                moments[max(end - SHOWN_SLOTS, 0) : end],
                [moments[0].slot, moments[-1].slot],
            )
        known = [one for one in rollouts if slot is None or one["slot"] <= slot] or rollouts[:1]
        scenario = about["scenario"]
        return {
            "about": {key: one for key, one in about.items() if key != "scenario"}
            | {key: scenario[key] for key in ("kind", "area_m", "slot_s")},
            "span": span,
            "view": view_of(shown[-1]),
            "slots": [one.slot for one in shown],
            "series": list(zip(*(one.figures for one in shown), strict=True)),
            "tracks": list(zip(*(one.uavs_m for one in shown[-_TRACK_SLOTS:][::-3]), strict=True)),
            "rollout": known[-1] if known else None,
        }


def view_of(moment: Moment) -> View:
    view: View = msgspec.msgpack.decode(moment.packed)
    return view


def _upto(moments: list[Moment], slot: int) -> int:
    return bisect_right(moments, slot, key=lambda one: one.slot)


def rollout_events(board: Board) -> list[Mapping[str, Any]]:
    """Each message has only the latest."""
    events = {
        (e["counter"], e["what"], e["role"]): e for one in board.rollouts for e in one["history"]
    }
    return list(events.values())
