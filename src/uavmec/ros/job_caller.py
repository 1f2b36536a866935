"""A client's end of one terminal's action, on the action's own services and feedback topic.

rclpy's client also reads the status topic. That lists all recent goals at each change of one, so
under load reading it crowds out the feedback.
"""

from collections.abc import Callable
from typing import Any

from action_msgs.msg import GoalInfo
from action_msgs.srv import CancelGoal
from uavmec_msgs.action import RunJob
from unique_identifier_msgs.msg import UUID

from uavmec.ros.job_action import JOB_QOS

_SEND, _RESULT = RunJob.Impl.SendGoalService, RunJob.Impl.GetResultService


class JobCaller:
    """Goals are named by 16 bytes. Each call returns rclpy's future of the service's response."""

    def __init__(self, node: Any, action: str, on_feedback: Callable[[bytes, Any], None]) -> None:
        self._services = {
            kind: node.create_client(kind, f"{action}/_action/{name}", qos_profile=JOB_QOS)
            for kind, name in (
                (_SEND, "send_goal"),
                (_RESULT, "get_result"),
                (CancelGoal, "cancel_goal"),
            )
        }
        self._feedback = node.create_subscription(
            RunJob.Impl.FeedbackMessage,
            f"{action}/_action/feedback",
            lambda message: on_feedback(bytes(message.goal_id.uuid), message.feedback),
            JOB_QOS,
        )

    def is_ready(self) -> bool:
        served = all(one.service_is_ready() for one in self._services.values())
        return served and self._feedback.get_publisher_count() > 0

    def send(self, goal_id: bytes, goal: Any) -> Any:
        return self._call(_SEND, goal_id=UUID(uuid=[*goal_id]), goal=goal)

    def result(self, goal_id: bytes) -> Any:
        return self._call(_RESULT, goal_id=UUID(uuid=[*goal_id]))

    def cancel(self, goal_id: bytes) -> Any:
        return self._call(CancelGoal, goal_info=GoalInfo(goal_id=UUID(uuid=[*goal_id])))

    def _call(self, kind: Any, **fields: Any) -> Any:
        return self._services[kind].call_async(kind.Request(**fields))
