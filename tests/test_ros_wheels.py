import runpy

import pytest
from support import ROOT

hooks = runpy.run_path(str(ROOT / "build_support" / "ros_wheels.py"))


@pytest.mark.parametrize(
    ("system", "machine", "distro", "wanted"),
    [
        ("Linux", "x86_64", "", True),
        ("Linux", "x86_64", "jazzy", False),
        ("Linux", "aarch64", "", False),
        ("Darwin", "arm64", "", False),
    ],
)
def test_ros_wheels_come_only_where_they_exist_and_no_ros_does(
    monkeypatch, system, machine, distro, wanted
):
    monkeypatch.setattr("platform.system", lambda: system)
    monkeypatch.setattr("platform.machine", lambda: machine)
    monkeypatch.setenv("ROS_DISTRO", distro)
    assert bool(hooks["dynamic_metadata"]({}, {})["dependencies"]) == wanted
    assert bool(hooks["get_requires_for_dynamic_metadata"]({})) == wanted
