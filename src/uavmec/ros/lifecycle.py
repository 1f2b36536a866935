"""The lifecycle of the UAVs' and the ground's nodes."""

from typing import Any

from rclpy.lifecycle import LifecycleNodeMixin, TransitionCallbackReturn


class Managed(LifecycleNodeMixin):  # type: ignore[misc]
    """An inactive node is silent, and keeps what it holds. One that is cleaned up starts afresh."""

    is_configured: bool
    is_active: bool

    def manage(self) -> None:
        """Once the node is built. Its parameters have been checked by then."""
        LifecycleNodeMixin.__init__(self)
        self.is_configured = self.is_active = False
        if self.setting("autostart", True, "configure and activate at once"):
            self.trigger_configure()
            self.trigger_activate()

    def on_configure(self, state: Any) -> Any:
        return self._become(configured=True, active=False)

    def on_activate(self, state: Any) -> Any:
        return self._become(configured=True, active=True)

    def on_deactivate(self, state: Any) -> Any:
        return self._become(configured=True, active=False)

    def on_cleanup(self, state: Any) -> Any:
        return self._become(configured=False, active=False)

    def on_shutdown(self, state: Any) -> Any:
        return self._become(configured=False, active=False)

    def _become(self, configured: bool, active: bool) -> Any:
        self.is_configured, self.is_active = configured, active
        return TransitionCallbackReturn.SUCCESS
