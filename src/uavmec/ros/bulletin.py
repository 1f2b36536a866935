"""What the ground tells those who watch: the dashboard, the recorder and ROS tools."""

from collections.abc import Mapping
from typing import Any

import msgspec
from rclpy.duration import Duration
from std_msgs.msg import String
from uavmec_msgs import msg

from uavmec.agents.overview import Lookout
from uavmec.rollout.controller import Controller
from uavmec.ros import codec
from uavmec.ros.plain_node import HISTORY_QOS, KEPT_QOS, PlainNode

_SHOWN_EVENTS = 100
_LAST_WORD = Duration(seconds=0.5)


class Bulletin:
    def __init__(self, node: PlainNode, about: Mapping[str, Any]) -> None:
        self._overview_out = node.create_publisher(msg.Overview, "~/overview", HISTORY_QOS)
        self._texts = {
            topic: node.create_publisher(String, f"~/{topic}", KEPT_QOS)
            for topic in ("about", "rollout", "summary")
        }
        self._rollout: object = None
        self._publish("about", about)

    def tell_news(self, lookout: Lookout, rollouts: Controller | None) -> None:
        if lookout.overviews and rollouts:
            status, events = rollouts.status(), rollouts.stages.registry.events
            if (news := (status | {"slot": 0}, len(events))) != self._rollout:
                self._rollout = news
                history = [event.as_json() for event in events[-_SHOWN_EVENTS:]]
                self._publish("rollout", status | {"history": history})
        for overview in lookout.overviews:
            self._overview_out.publish(codec.encode(overview))
        lookout.overviews.clear()

    def tell_summary(self, figures: Mapping[str, Any], final: bool) -> None:
        self._publish("summary", {**figures, "final": final})
        if final:
            self._texts["summary"].wait_for_all_acked(_LAST_WORD)

    def _publish(self, topic: str, content: Mapping[str, Any]) -> None:
        text = msgspec.json.encode(content, enc_hook=lambda number: number.item())
        self._texts[topic].publish(String(data=text.decode()))
