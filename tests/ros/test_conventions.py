"""What ROS tools see of a swarm."""

import os
import re
from functools import partial

import pytest
from ruamel.yaml import YAML
from support import ROOT
from swarms import running, wait_until

from uavmec.ros.description import dds_settings

SMALL = "--set=terminals.count=2", "--set=uavs.count=1", "--handler=a=uavmec.study.faults:digest"
ZONE = "--set=safety.no_fly_m=[[[100, 100], [300, 100], [200, 300]]]"
OF_ROS = r"/_action/|/(get|set|list|describe)_parameter|/get_type_description|/parameter_events"


@pytest.fixture(scope="module")
def swarm(tmp_path_factory):
    import rclpy

    state = os.environ | {"XDG_STATE_HOME": str(tmp_path_factory.mktemp("state"))}
    with running("up", "--slots=0", "--speed=4", *SMALL, ZONE, env=state) as swarm:
        with dds_settings(network=False):
            rclpy.init(args=["--ros-args", "--disable-external-lib-logs"])
            swarm.node = rclpy.create_node("tool", namespace=swarm.namespace, enable_rosout=False)
        swarm.wait = partial(
            wait_until, rest=partial(rclpy.spin_once, swarm.node, timeout_sec=0.05)
        )
        yield swarm
        rclpy.shutdown()


def heard(swarm, kind, topic):
    messages = []
    swarm.node.create_subscription(kind, topic, messages.append, 10)
    swarm.wait(lambda: messages)
    return messages


def call(swarm, kind, service, **request):
    client = swarm.node.create_client(kind, service)
    swarm.wait(client.service_is_ready)
    return swarm.wait(client.call_async(kind.Request(**request)).result)


def test_the_docs_list_every_topic_service_action_and_parameter(swarm):
    from rcl_interfaces.srv import DescribeParameters, ListParameters

    node, page = swarm.node, (ROOT / "docs" / "ros.md").read_text()
    names = set()
    for own in ("terminal_0", "uav_0", "bs", "emulator", "ground", "monitor"):
        listed = call(swarm, ListParameters, f"{own}/list_parameters").result.names
        described = call(swarm, DescribeParameters, f"{own}/describe_parameters", names=listed)
        names |= {one.name for one in described.descriptors if one.description}
        assert {one.name for one in described.descriptors if not one.description} <= {
            "use_sim_time"
        }
    graph = [*node.get_topic_names_and_types(), *node.get_service_names_and_types()]
    ours = {name for name, _ in graph if not re.search(OF_ROS, name)}
    names |= {name.rpartition("/")[2] for name in ours} | {"run_job"}
    assert any("run_job/_action" in name for name, _ in graph) and len(names) > 35
    names -= {"start_type_description_service"}
    assert not [one for one in names if not re.search(rf"[`/]{one.replace('_0', '_N')}`", page)]
    shared = {name for name in ours if not name.startswith("/uavmec")}
    assert shared <= {"/clock", "/diagnostics"}


def test_markers_and_poses_are_in_the_frame_and_on_the_topics_that_rviz_is_given(swarm):
    from geometry_msgs.msg import PoseStamped
    from rosgraph_msgs.msg import Clock
    from visualization_msgs.msg import MarkerArray

    manager = YAML(typ="safe").load(ROOT / "sim" / "uavmec.rviz")["Visualization Manager"]
    topics = [one["Topic"]["Value"].removeprefix("/uavmec/") for one in manager["Displays"]]
    clock = "/clock" if swarm.namespace == "/uavmec" else "clock"
    kinds = MarkerArray, PoseStamped, Clock
    arrays, poses, clocks = map(partial(heard, swarm), kinds, [*topics, clock])
    groups, pose = {one.ns: one for one in arrays[-1].markers}, poses[-1]
    frames = {one.header.frame_id for one in (pose, *groups.values())}
    assert frames == {manager["Global Options"]["Fixed Frame"]}
    assert [len(groups[one].points) for one in ("terminals", "stations", "no_fly")] == [2, 5, 6]
    (drawn,), place = groups["uavs"].points, pose.pose.position
    assert (drawn.x, drawn.y, drawn.z) == pytest.approx((place.x, place.y, 100), abs=60)
    assert abs(pose.header.stamp.sec - clocks[-1].clock.sec) < 5


@pytest.mark.parametrize(("name", "level"), [("uav_0", b"\x02"), ("ground", b"\x03")])
def test_a_node_that_is_made_inactive_shows_in_the_diagnostics_and_comes_back(swarm, name, level):
    from diagnostic_msgs.msg import DiagnosticArray
    from lifecycle_msgs.msg import Transition
    from lifecycle_msgs.srv import ChangeState, GetState

    arrays = heard(
        swarm, DiagnosticArray, "/diagnostics" if swarm.namespace == "/uavmec" else "diagnostics"
    )

    def shown():
        return next(one.level for one in arrays[-1].status if one.name.endswith(name))

    def change(*labels):
        for label in labels:
            assert call(
                swarm, ChangeState, f"{name}/change_state", transition=Transition(label=label)
            ).success
        return call(swarm, GetState, f"{name}/get_state").current_state.label

    assert change() == "active" and swarm.wait(lambda: shown() == b"\x00")
    assert change("deactivate") == "inactive" and swarm.wait(lambda: shown() == level)
    assert change("cleanup", "configure", "activate") == "active"
    swarm.wait(lambda: shown() != level)
