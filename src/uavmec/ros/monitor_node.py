"""The node that watches: it turns the ground's overviews into markers, diagnostics and a bag."""

import json
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from rclpy.serialization import deserialize_message, serialize_message
from rclpy.task import Future
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Header, String
from uavmec_msgs import msg
from visualization_msgs.msg import MarkerArray

from uavmec.resources import user_path
from uavmec.ros import visuals
from uavmec.ros.plain_node import (
    AIR_QOS,
    FRAME,
    HISTORY_QOS,
    KEPT_QOS,
    LATEST_QOS,
    QOS,
    PlainNode,
    tell,
)
from uavmec.study.board import Board, as_view

_MARKERS_S, _DIAGNOSTICS_S = 0.25, 1.0
_LAST_WORD_S = 1.5  # for which the ground's summary is waited for


class MonitorNode(PlainNode):
    def __init__(self, name: str, over: Future) -> None:
        super().__init__(name, over)
        self.board, self._recorder = Board(), None
        if folder := self.setting("record", "", "a new folder for a rosbag2 of the run"):
            from uavmec.study.recording import Recorder  # rosbags is slow to import

            self._recorder = Recorder(user_path(folder), _message_files(), tell)
            self._listen(msg.Frame, "ground/inbox", AIR_QOS)
            self._listen(Clock, "/clock", QOS)
        for topic in ("about", "rollout", "summary"):
            self._listen(String, f"ground/{topic}", KEPT_QOS, partial(self._on_text, topic))
        self._listen(msg.Overview, "ground/overview", HISTORY_QOS, self._on_overview)
        self._markers_out = self.create_publisher(MarkerArray, "markers", KEPT_QOS)
        self._diagnostics_out = self.create_publisher(DiagnosticArray, "/diagnostics", LATEST_QOS)
        self.create_timer(_MARKERS_S, self._draw, clock=self.steady)
        self.create_timer(_DIAGNOSTICS_S, self._diagnose, clock=self.steady)
        self._posed: set[str] = set()
        self._drawn: object = None
        self._stop_s: float | None = None

    def on_first_view(self) -> None:
        """The swarm is running."""

    def may_stop(self) -> bool:
        self._stop_s = self._stop_s or time.monotonic() + _LAST_WORD_S
        waits = self._recorder and self.board.about and not self.board.summary.get("final")
        return not waits or time.monotonic() > self._stop_s

    def destroy_node(self) -> None:
        if self._recorder:
            self._recorder.close()
        super().destroy_node()

    def _listen(
        self, kind: Any, topic: str, qos: Any, use: Callable[[Any], None] | None = None
    ) -> None:
        whole_name = self.resolve_topic_name(topic)

        def on_message(content: bytes) -> None:
            self._record(whole_name, kind, content)
            if use:
                use(deserialize_message(content, kind))

        self.create_subscription(kind, topic, on_message, qos, raw=True)

    def _record(self, topic: str, kind: Any, content: bytes) -> None:
        if self._recorder:
            package = kind.__module__.partition(".")[0]
            self._recorder.add(topic, f"{package}/msg/{kind.__name__}", content)

    def _on_text(self, topic: str, text: Any) -> None:
        self.board.take(topic, json.loads(text.data))
        uavs = (name for name in self.board.about.get("nodes", ()) if name.startswith("uav"))
        for uav in set(uavs) - self._posed if self._recorder else ():
            self._posed.add(uav)
            self._listen(PoseStamped, f"{uav}/pose", QOS)

    def _on_overview(self, overview: Any) -> None:
        is_first = self.board.revision_of_views == 0
        self.board.add(as_view(overview))
        if is_first:
            self.on_first_view()

    def _draw(self) -> None:
        view = self.board.latest() or {"slot": self._drawn}
        draw = partial(visuals.markers, about=self.board.about, view=view)
        if view["slot"] != self._drawn and self._publish(self._markers_out, draw):
            self._drawn = view["slot"]

    def _diagnose(self) -> None:
        if view := self.board.latest():
            about = self.get_namespace(), self.board.about, view, self.board.is_stale
            self._publish(self._diagnostics_out, lambda header: visuals.diagnostics(header, *about))

    def _publish(self, publisher: Any, make: Callable[[Any], Any]) -> bool:
        """Only if anybody would see it."""
        if not (self._recorder or publisher.get_subscription_count()):
            return False
        message = make(Header(stamp=self.get_clock().now().to_msg(), frame_id=FRAME))
        content = serialize_message(message)
        publisher.publish(content)
        self._record(publisher.topic_name, type(message), content)
        return True


def _message_files() -> list[Path]:
    """They are in the prefix that the package is installed in, by pip as by colcon."""
    package = find_spec("uavmec_msgs")
    assert package and package.origin
    folders = (prefix / "share" / "uavmec_msgs" / "msg" for prefix in Path(package.origin).parents)
    return sorted(next(filter(Path.is_dir, folders)).glob("*.msg"))
