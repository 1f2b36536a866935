"""A UAV's node: a worker with a vehicle, a pose and a lifecycle."""

from typing import TYPE_CHECKING, Any

from geometry_msgs.msg import PoseStamped
from rclpy.task import Future

from uavmec.agents.messages import Message, Ready, Telemetry
from uavmec.flight.autopilot import Autopilot
from uavmec.ros.lifecycle import Managed
from uavmec.ros.plain_node import FRAME, LATEST_QOS
from uavmec.ros.worker_node import WorkerNode
from uavmec.scenario.roster import EMULATOR

if TYPE_CHECKING:
    from uavmec.ros.vehicle import Vehicle


class UavNode(Managed, WorkerNode):
    def __init__(self, name: str, over: Future) -> None:
        self._vehicle: Vehicle | None = None
        WorkerNode.__init__(self, name, over)
        self._pose_out = self.create_publisher(PoseStamped, "~/pose", LATEST_QOS)
        self.manage()
        if self._vehicle:
            self.create_timer(self._vehicle.period_s, self._mind_vehicle, clock=self.steady)
            self._vehicle.link.start()

    @property
    def is_coming(self) -> bool:
        return self._vehicle is not None and self._vehicle.is_coming

    def connect(self, name: str) -> Autopilot | None:
        if url := self.setting(
            f"connect.{name}", "", "its autopilot; without one the model moves it"
        ):
            from uavmec.ros import vehicle  # others save pymavlink's memory

            self._vehicle = vehicle.Vehicle(self, name, url)
        return self._vehicle.link if self._vehicle else None

    def advance(self, tick: int) -> list[Message]:
        sent = super().advance(tick)
        if sent and isinstance(sent[-1], Telemetry) and self._pose_out.get_subscription_count():
            pose, place = PoseStamped(), sent[-1].position_m
            pose.header.stamp, pose.header.frame_id = self.time_of(tick).to_msg(), FRAME
            pose.pose.position.x, pose.pose.position.y, pose.pose.position.z = place
            self._pose_out.publish(pose)
        return sent

    def on_shutdown(self, state: Any) -> Any:
        self.conclude()
        return super().on_shutdown(state)

    def conclude(self) -> None:
        if self._vehicle:
            self._vehicle.hand_over()

    def destroy_node(self) -> None:
        if self._vehicle:
            self._vehicle.close()
        super().destroy_node()

    def _mind_vehicle(self) -> None:
        assert self._vehicle
        if (tick := self._vehicle.mind()) is not None and self.has_joined:
            self.send([self.agent.to(EMULATOR, Ready(tick))])
