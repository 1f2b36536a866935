"""The monitor's node, serving the page too."""

from typing import Any

from uavmec.resources import user_path
from uavmec.ros.monitor_node import MonitorNode
from uavmec.ros.operator_link import exchange_through
from uavmec.ros.plain_node import tell


class DashboardNode(MonitorNode):
    def __init__(self, name: str, over: Any) -> None:
        super().__init__(name, over)
        self._url = ""
        home = user_path(self.setting("home", "", "the folder with the operator's key"))
        port = self.setting("port", 0, "of the page; 0 for the usual one, or any that is free")
        if self.setting("dashboard", True, "serve the operator's page, on loopback"):
            from uavmec.dashboard.server import Dashboard
            from uavmec.rollout.keys import OPERATOR
            from uavmec.rollout.orders import Operator
            from uavmec.rollout.shelf import FolderShelf

            exchange, shelf = (
                exchange_through(self, self.get_namespace()),
                FolderShelf(home / OPERATOR),
            )
            self._url = Dashboard(self.board, port, lambda: Operator(shelf, exchange)).url

    def on_first_view(self) -> None:
        if self._url:
            tell(f"the dashboard is at {self._url}")
