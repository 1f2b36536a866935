import math

import numpy as np
import pytest
from rollouts import bundle, run_until, running, start, swarm_on, verdict, version_of
from support import ROOT

from uavmec import load_scenario
from uavmec.agents.messages import Bid, Parcel
from uavmec.physics import layout
from uavmec.policy.actors import Actor
from uavmec.rollout.host import Host
from uavmec.rollout.keeper import Keeper
from uavmec.study import drill_cases

SHIPPED = ROOT / "models" / "access"


def faults(swarm):
    own = (
        agent.follower.standing().faults for name, agent in swarm.agents.items() if name != "ground"
    )
    return {fault.reason for found in own for fault in found}


@pytest.mark.parametrize(
    ("name", "reason"),
    [("nan", "NaN"), ("too-high", "out of range"), ("shortest-first", "let a queue run away")],
)
def test_with_no_ground_a_node_returns_to_the_version_before_for_good(tmp_path, name, reason):
    scores = []

    def air(node, message):
        scores.extend([message.score] if isinstance(message, Bid) else [])
        if isinstance(message, Parcel):
            swarm.agents.pop("ground", None)
        return (0,)

    swarm, bad = swarm_on("shipped", air=air), bundle(tmp_path, name)
    start(swarm, bad)
    swarm.operator().order("promote")
    run_until(swarm, lambda: faults(swarm))
    assert all(reason in one for one in faults(swarm))
    assert all(0.0 <= score <= 1.0 for score in scores)
    node = next(
        one for one in swarm.run.roster.terminals if swarm.agents[one].keeper.standing().faults
    )
    swarm.boot(node)
    swarm.run_slots(1)
    assert swarm.agents[node].keeper.version == version_of(SHIPPED)
    swarm.boot("ground")
    swarm.run_slots(6)
    found = verdict(swarm)
    assert found["by"].endswith("'s watchdog") and found["version"] == version_of(bad)
    assert running(swarm) == {version_of(SHIPPED)}


def test_a_bad_first_policy_gives_way_to_the_rule(tmp_path):
    wild = drill_cases._affine("1.0, 1.0, 1.0", "0.0, 7.0, 0.0")
    swarm = swarm_on(bundle(tmp_path, "wild", "fleet", "uav", wild), "fleet")
    assert swarm.ground.summary(ended=False)["policy_versions"] == {"uav": ["fupc"]}
    assert "out of range" in verdict(swarm)["reason"]


def test_a_uav_that_hoards_its_work_is_caught(tmp_path):
    hoarding = drill_cases._affine("1.0, 1.0, 0.0", "0.0, 0.0, 0.0")
    path = bundle(tmp_path, "hoarding", "swarm", "uav", hoarding)
    swarm = swarm_on(path, "swarm", ["uavs.cpu_ghz=0.5"])
    run_until(swarm, swarm.ground.rollouts.stages.verdicts, 400)
    assert (verdict(swarm)["role"], "run away" in verdict(swarm)["reason"]) == ("uav", True)


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        ("access", ["terminals.arrival_mb=20"]),
        ("access", ["area_m=2500"]),
        ("swarm", ["terminals.arrival_mb=20"]),
    ],
)
def test_an_overload_gets_no_good_policy_blamed(kind, changes):
    swarm = swarm_on("shipped", kind, changes)
    swarm.run_slots(250)
    figures = swarm.ground.summary(ended=False)
    assert max(swarm.agents[one].queues.held_mb[0] for one in swarm.run.roster.terminals) > 250
    assert (figures["watchdog"], figures["rollouts"]) == ({}, [])


@pytest.mark.parametrize(
    ("slow_calls", "raising_call", "obeyed", "reason"),
    [({2, 4}, None, 9, None), ({2, 4, 6}, None, 6, "missed its deadline"), ((), 3, 3, "it raised")],
)
def test_late_and_raising_actors(slow_calls, raising_call, obeyed, reason):
    calls, now_s = [], [0.0]

    def graph(rows):
        now_s[0] += len(calls) in slow_calls
        calls.append(1 / (len(calls) != raising_call))
        return np.full((1, 2), 1.0 / math.pi)

    actor, host = Actor("mine", graph, graph), Host(clock_s=lambda: now_s[0])
    keeper = Keeper("terminal_0", "terminal", load_scenario("access"), actor, host, 0.5)
    scores = [keeper.decide(slot, np.zeros(len(layout.TERMINAL_FIELDS)))[0] for slot in range(9)]
    assert scores == [1.0 / math.pi] * obeyed + [0.5] * (9 - obeyed)
    assert [reason in one.reason for one in keeper.standing().faults] == [True] * bool(reason)
