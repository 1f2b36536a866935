import math
import random
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from support import assert_balanced, assert_same_figures, simulate

from uavmec import load_scenario
from uavmec.agents import messages
from uavmec.agents.local import LocalSwarm
from uavmec.agents.run import Run
from uavmec.agents.schedule import PHASES, has_turn, start_s, tick_at
from uavmec.policy.loading import load_policy
from uavmec.scenario.roster import GROUND

KINDS = ["access", "fleet", "swarm"]


def swarm_of(kind, slots, changes=(), policy="shipped", seed=5, **more):
    scenario = load_scenario(kind, changes)
    return LocalSwarm(Run(scenario, seed, slots), load_policy(policy, scenario), **more)


def site(section):
    options = "shadowing_db=4", "shadowing_distance_m=50", "shadowing_time_s=9", "rician_k_db=8"
    options += "line_of_sight=suburban", "blocked_fraction=0.1", "buildings_m=[[0, 0, 700, 90, 40]]"
    return [f"{section}.{one}" for one in (*options, "interferers=[[900, 900, 5, 0.01, 0.5]]")]


def recording(log):
    def air(name, message):
        log.append((name, message))
        return (0,)

    return air


@pytest.mark.parametrize(
    ("kind", "policy", "slots", "changes"),
    [
        ("access", "shipped", 200, []),
        ("access", "random", 60, ["terminals.dual_link=true", "channel.rician_k_db=5"]),
        ("access", "priority", 80, ["terminals.deadline_s=3", "terminals.task_mb=0.7"]),
        ("access", "longest-queue", 80, ["terminals.count=23", "uavs.count=11", "slot_s=0.5"]),
        ("fleet", "shipped", 50, []),
        ("swarm", "shipped", 60, [*site("channel"), *site("backhaul"), "channel.interference=0.5"]),
        ("fleet", "shipped", 20, site("channel")),
        (
            "fleet",
            "shipped",
            40,
            ["gbs.contention=shared", "channel.rician_k_db=0", "cloud.cpu_ghz=15"],
        ),
        ("fleet", "shipped", 60, ["uavs.battery_j=1500"]),
        ("swarm", "shipped", 400, []),
        (
            "swarm",
            "follow",
            500,
            ["uavs.battery_j=30000", "backhaul.rician_k_db=6", "gbs.cpu_ghz=1"],
        ),
    ],
)
def test_the_agents_equal_the_simulator(kind, policy, slots, changes):
    swarm = swarm_of(kind, slots, changes, policy)
    found = swarm.run_to_end()
    assert_same_figures(found, simulate(swarm.run.scenario, policy, slots=slots, seed=5))
    assert_balanced(found["ledger"])
    assert (found["late_messages"], found["refused_messages"], found["silent_nodes"]) == (0, 0, [])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", KINDS)
def test_no_work_is_lost_or_doubled_when_the_air_loses_repeats_and_delays(kind, seed):
    chance = random.Random(seed)

    def air(name, message):
        if name == GROUND:
            return (0, 0)
        return [chance.choice([0, 0, 0, 1, 9]) for _ in range(chance.choice([0, 1, 1, 1, 2]))]

    swarm = swarm_of(kind, 60, seed=seed, air=air)
    for _ in range(20):
        swarm.run_slots(3)
        ledger = swarm.ground.summary(ended=False)["ledger"]
        assert_balanced(ledger)
    assert ledger["lost_mb"] == 0 and ledger["completed_mb"] > 0.4 * ledger["arrived_mb"]
    assert swarm.ground.summary(ended=True)["late_messages"] > 0


def test_work_is_repeated_until_it_is_acknowledged_and_counted_once():
    copies = Counter()

    def air(name, message):
        if isinstance(message, messages.Work):
            copies[message.transfer] += 1
        return () if isinstance(message, messages.Ack) and copies[message.transfer] < 3 else (0,)

    found = swarm_of("swarm", 30, air=air).run_to_end()
    assert max(copies.values()) == 3
    expected = simulate(load_scenario("swarm"), "shipped", slots=30, seed=5)
    assert_balanced(found["ledger"])
    assert found["ledger"]["arrived_mb"] == expected["ledger"]["arrived_mb"]
    assert found["repeated_mb"] > 100 and found["completed_mb"] < expected["completed_mb"]


def test_without_a_grant_in_time_a_terminal_computes_alone():
    def air(name, message):
        return (PHASES,) if isinstance(message, messages.Grant) else (0,)

    found = swarm_of("access", 20, air=air).run_to_end()
    alone = simulate(
        load_scenario("access", ["terminals.max_power_w=0"]), "random", slots=20, seed=5
    )
    assert found["cost"] == pytest.approx(alone["cost"]) and found["late_messages"] > 0


def test_lost_telemetry_changes_no_total():
    def air(name, message):
        return () if name == GROUND and message.stamp.slot % 3 == 0 else (0,)

    found, whole = swarm_of("swarm", 30, air=air).run_to_end(), swarm_of("swarm", 30).run_to_end()
    assert (found["cost"], found["ledger"]) == (whole["cost"], whole["ledger"])


def test_the_swarm_serves_alike_without_the_ground_controller():
    logs = [], []
    with_ground, without = (swarm_of("swarm", 20, air=recording(log)) for log in logs)
    del without.agents[GROUND]
    with_ground.run_slots(20)
    without.run_slots(20)
    assert logs[0] == logs[1] and len(logs[0]) > 1000


@pytest.mark.parametrize("restarts", [False, True])
def test_what_a_dead_uav_held_is_counted_as_lost(restarts):
    log = []
    swarm = swarm_of("access", 60, air=recording(log))
    swarm.run_slots(30)
    held_mb = swarm.agents.pop("uav_0").queues.counted_mb()
    swarm.run_slots(2)
    log.clear()
    swarm.run_slots(5)
    assert not [
        name for name, message in log if name == "uav_0" and isinstance(message, messages.Bid)
    ]
    if restarts:
        swarm.boot("uav_0")
    found = swarm.run_to_end()
    assert found["ledger"]["lost_mb"] == held_mb > 0
    assert found["silent_nodes"] == ([] if restarts else ["uav_0"])
    assert_balanced(found["ledger"])


@pytest.mark.parametrize("kind", KINDS)
def test_messages_are_stamped_and_keep_to_their_turns_and_peers(kind):
    """The ROS nodes' barriers and publishers rely on the two tables."""
    log = []

    def air(name, message):
        stamp = message.stamp
        assert has_turn(kind, swarm.run.roster.kinds[stamp.sender], swarm.tick)
        assert name in swarm.run.roster.peers(stamp.sender)
        assert (stamp.slot, stamp.boot_id) == (
            swarm.tick // PHASES,
            swarm.agents[stamp.sender].boot_id,
        )
        log.append(message)
        return (0,)

    swarm = swarm_of(kind, 30, air=air)
    swarm.run_to_end()
    assert len({(one.stamp.sender, one.stamp.sequence) for one in log}) == len(
        {id(one) for one in log}
    )


def test_telemetry_tells_what_each_actor_saw_and_did():
    log = []
    swarm = swarm_of("swarm", 5, air=recording(log))
    swarm.run_to_end()
    reports = {(one.stamp.sender, one.stamp.slot): one for name, one in log if name == GROUND}
    terminal, uav, policy = reports["terminal_3", 4], reports["uav_1", 4], swarm.policy
    assert terminal.action == policy.score(np.array(terminal.observation)).tolist()
    assert len(uav.observation) == 40 and len(uav.action) == 3
    assert (
        terminal.policy_version
        == policy.terminal.version
        != policy.uav.version
        == uav.policy_version
    )


@pytest.mark.parametrize(
    ("name", "sender", "message"),
    [
        ("terminal_0", "radio", messages.Gains([1e-9], [0.0, 0.0, 0.0])),
        ("terminal_0", "app", messages.Arrivals([math.nan], [])),
        ("terminal_0", "uav_9", messages.Holdings(True, [0], [5.0])),
        ("terminal_0", "terminal_1", messages.Bid(*[1.0] * 7)),
        ("bs", "terminal_99", messages.Bid(*[1.0] * 7)),
        ("bs", "terminal_1", messages.Bid(1.0, math.inf, *[1.0] * 5)),
        ("bs", "uav_0", messages.Admission([12])),
        ("uav_0", "terminal_0", messages.Work(1, 1, -1, 1.0, [])),
        ("uav_0", "uav_1", messages.Beacon([math.nan, 0.0, 0.0], [0, 0, 0])),
    ],
)
def test_a_malformed_message_is_counted_and_changes_nothing(name, sender, message):
    swarm = swarm_of("swarm", 6)
    message.stamp = messages.Stamp(sender, name, slot=3)
    swarm.agents[name].receive(message)
    found = swarm.run_to_end()
    assert (found["refused_messages"], found["cost"]) == (
        1,
        swarm_of("swarm", 6).run_to_end()["cost"],
    )


@pytest.mark.parametrize("slot_s", [0.001, 0.3, 1, 4])
def test_a_clock_set_to_a_ticks_start_reads_that_tick(slot_s):
    for tick in (*range(50), 10**7 + 3):
        assert tick_at(round((1 + start_s(tick, slot_s)) * 1e9) / 1e9 - 1, slot_s) == tick


REHEARSAL = """
import gc, sys, numba
from uavmec import load_scenario
from uavmec.agents.crew import rehearse
from uavmec.agents.local import LocalSwarm, Run
from uavmec.policy.loading import load_policy

def compiled():
    functions = [one for one in gc.get_objects() if type(one) is numba.core.registry.CPUDispatcher]
    return {(one.__name__, str(types)) for one in functions for types in one.signatures}

scenario = load_scenario(sys.argv[1])
spare, real = (LocalSwarm(Run(scenario, 0, 40), load_policy("shipped", scenario)) for _ in "ab")
for agent in (spare.emulator, *spare.agents.values()):
    rehearse(agent)
before = compiled()
real.run_to_end()
assert before and compiled() == before, compiled() - before
assert "torch" not in sys.modules
"""


@pytest.mark.parametrize("kind", KINDS)
def test_after_a_rehearsal_no_slot_waits_for_the_compiler(kind):
    done = subprocess.run([sys.executable, "-c", REHEARSAL, kind], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
