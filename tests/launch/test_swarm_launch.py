"""swarm.launch.py under launch_testing: `launch_test FILE`, or pytest 8 with its plugin."""

import json
import unittest

import pytest

REASON = "launch_testing is not installed; it comes with ROS 2 Jazzy"
launch_testing = pytest.importorskip("launch_testing", reason=REASON)

from ament_index_python import get_package_share_path  # noqa: E402
from launch import LaunchDescription  # noqa: E402
from launch.actions import IncludeLaunchDescription  # noqa: E402
from launch_testing.actions import ReadyToTest  # noqa: E402
from launch_testing.asserts import assertExitCodes  # noqa: E402

from uavmec import load_scenario  # noqa: E402
from uavmec.policy.loading import load_policy  # noqa: E402
from uavmec.worlds.evaluation import evaluate, make_world  # noqa: E402

SLOTS, SEED = 40, 3


@pytest.mark.launch_test
@launch_testing.parametrize("kind", ["swarm", "fleet"])
def generate_test_description(kind):
    arguments = {"scenario": kind, "slots": SLOTS, "seed": SEED, "speed": "max", "json": "true"}
    swarm = IncludeLaunchDescription(
        str(get_package_share_path("uavmec") / "launch" / "swarm.launch.py"),
        launch_arguments=[(name, str(value)) for name, value in arguments.items()],
    )
    return LaunchDescription([swarm, ReadyToTest()])


class TestRun(unittest.TestCase):
    def test_the_run_reaches_its_summary(self, proc_output):
        proc_output.assertWaitFor('"ledger"', stream="stdout", timeout=300)


@launch_testing.post_shutdown_test()
class TestAfterwards(unittest.TestCase):
    def test_every_process_exits_cleanly(self, proc_info, kind):
        self.assertEqual(len(proc_info.process_names()), 6 if kind == "swarm" else 5)
        assertExitCodes(proc_info)

    def test_the_summary_equals_the_simulator(self, proc_output, kind):
        found = json.loads(b"".join(event.text for event in proc_output if event.from_stdout))
        scenario = load_scenario(kind)
        expected = evaluate(
            make_world(scenario), load_policy("shipped", scenario), SEED, [0], SLOTS
        )
        self.assertAlmostEqual(found["cost"], expected["cost"], places=9)
