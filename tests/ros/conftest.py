import importlib.util

import pytest


@pytest.fixture(autouse=True)
def _needs_ros():
    if not (importlib.util.find_spec("rclpy") and importlib.util.find_spec("uavmec_msgs")):
        pytest.skip("rclpy or uavmec_msgs is not installed; see docs/install.md")
