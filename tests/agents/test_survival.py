"""A bad air, nodes that die, forgeries and wrong clocks, in a swarm in one process."""

import gc
import json
import sys
from collections import Counter

import numpy as np
import pytest
from msgspec.structs import replace
from rollouts import start, swarm_on, verdict
from scipy import stats
from support import ROOT, assert_balanced

from uavmec import UserError, load_scenario
from uavmec.agents import messages
from uavmec.agents.air import Air
from uavmec.agents.local import LocalSwarm
from uavmec.agents.run import Run
from uavmec.agents.transfers import Transfers
from uavmec.rollout.keys import provide_keys
from uavmec.study.faults import digest, run_schedule


def swarm_of(kind, slots, *changes, seed=2, **more):
    return LocalSwarm(Run(load_scenario(kind, changes), seed, slots), "shipped", **more)


def logged(log):
    return lambda name, message: log.append((name, message)) or (0,)


def test_the_air_loses_repeats_and_delays_as_often_as_it_is_told():
    changes = "loss=0.2", "duplication=0.1", "delay_s=0.3", "jitter_s=2"
    air = Air(Run(load_scenario("access", [f"channel.{one}" for one in changes]), 0, 0))
    copies = [air.delays(messages.Ack, "uav_0", "bs") for _ in range(20_000)]
    counts = Counter(map(len, copies))
    assert stats.chisquare([counts[n] for n in range(3)], [4000, 14_400, 1600]).pvalue > 0.01
    phases = np.concatenate([one for one in copies if one])
    assert phases.min() == 2 and (phases.mean() + 0.5) / 7 == pytest.approx(2.3, rel=0.02)
    assert (phases >= 16).mean() == pytest.approx(np.exp(-(16 / 7 - 0.3) / 2), abs=0.01)


@pytest.mark.parametrize("kind", ["access", "fleet", "swarm"])
def test_with_a_fifth_of_all_messages_lost_nine_tenths_of_the_work_is_done(kind):
    slots = 50 if kind == "fleet" else 250
    whole, lossy = (swarm_of(kind, slots, f"channel.loss={one}").run_to_end() for one in (0, 0.2))
    assert_balanced(lossy["ledger"])
    assert lossy["ledger"]["arrived_mb"] == pytest.approx(whole["ledger"]["arrived_mb"])
    assert lossy["ledger"]["completed_mb"] > 0.9 * whole["ledger"]["completed_mb"]
    assert (lossy["ledger"]["lost_mb"], lossy["silent_nodes"], lossy["watchdog"]) == (0, [], {})
    assert lossy["repeated_mb"] > 0 and lossy["cost"] > whole["cost"]


def test_lost_reports_are_asked_for_again_and_so_change_no_figure():
    lost = set()

    def air(name, message):
        key = message.stamp.sender, message.stamp.slot
        first = name == "ground" and key not in lost and hash(key[1] * 0.37) % 3 == 0
        return lost.add(key) or () if first else (0,)

    found, whole = swarm_of("swarm", 40, air=air).run_to_end(), swarm_of("swarm", 40).run_to_end()
    assert len(lost) > 100 and found == whole


def test_a_better_policy_is_promoted_over_a_lossy_air():
    swarm = swarm_on("random", changes=["channel.loss=0.2", "terminals.arrival_mb=6"])
    start(swarm, ROOT / "models" / "access")
    assert verdict(swarm)["what"] == "promoted"


@pytest.mark.parametrize("kind", ["access", "swarm"])
def test_within_three_slots_a_dead_uavs_terminals_bid_elsewhere_and_are_granted(kind):
    log = []
    swarm = swarm_of(kind, 0, "failures=[{nodes: [uav_1], from_slot: 40}]", air=logged(log))
    swarm.run_slots(43)

    def of(kind, *slots):
        return [
            (one.stamp.sender, to)
            for to, one in log
            if type(one) is kind and one.stamp.slot in slots
        ]

    orphans = {terminal for terminal, uav in of(messages.Bid, 39) if uav == "uav_1"}
    assert orphans and all(uav != "uav_1" for _, uav in of(messages.Bid, 42))
    assert orphans <= {terminal for terminal, to in of(messages.Bid, 42) if "uav" in to}
    assert orphans <= {terminal for _, terminal in of(messages.Grant, 40, 41, 42)}


def test_a_uav_stops_forwarding_to_a_dead_station_and_its_work_waits_for_it():
    log, script = [], "failures=[{nodes: [gbs_0, gbs_1, gbs_2], from_slot: 8, to_slot: 22}]"
    swarm = swarm_of("swarm", 45, script, air=logged(log))
    found = swarm.run_to_end()
    firsts = [(to, one.first_tick // 7) for to, one in log if isinstance(one, messages.Work)]
    assert {to for to, slot in firsts if 11 <= slot < 22} - set(swarm.run.roster.radios) == {
        "cloud"
    }
    assert_balanced(found["ledger"])
    assert found["silent_nodes"] == [] and any("gbs" in to and slot > 30 for to, slot in firsts)


def test_an_outage_loses_no_work_and_is_not_blamed_on_the_policy():
    script = "outages=[{nodes: [terminal_0, terminal_1], from_slot: 10, to_slot: 150}]"
    found = swarm_of("access", 200, script).run_to_end()
    assert_balanced(found["ledger"])
    assert (found["ledger"]["lost_mb"], found["watchdog"], found["rollouts"]) == (0, {}, [])
    assert found["queue_mb"] > 2 * swarm_of("access", 200).run_to_end()["queue_mb"]


@pytest.mark.parametrize("loss", [0, 0.2])
def test_with_the_ground_killed_service_does_not_change(loss):
    figures = [
        swarm_of("swarm", 60, f"channel.loss={loss}", f"failures={script}").run_to_end()
        for script in ("[]", "[{nodes: [ground], from_slot: 9}]")
    ]
    assert len({(one["cost"], *one["ledger"].values()) for one in figures}) == 1


@pytest.mark.parametrize("seed", range(24))
def test_a_seeded_schedule_of_faults_breaks_nothing(seed):
    aftermath = run_schedule(seed)
    assert not aftermath.broken and aftermath.counts["jobs answered"] > 30


def test_the_schedules_catch_a_node_that_takes_a_transfer_twice(monkeypatch):
    monkeypatch.setattr(Transfers, "_is_new", lambda self, work: True)
    assert any("does not balance" in one for seed in range(3) for one in run_schedule(seed).broken)


def test_what_a_swarm_holds_does_not_grow():
    changes = (
        "terminals.count=3",
        "terminals.arrival_mb=4",
        "channel.loss=0.2",
        "channel.jitter_s=0.03",
    )
    swarm, blocks = swarm_of("swarm", 0, *changes, handlers={"digest": digest}), []
    for _ in range(3):
        for slot in range(450):
            swarm.submit(f"terminal_{slot % 3}", "digest", bytes(20_000))
            swarm.run_slots(1)
        gc.collect()
        blocks.append(sys.getallocatedblocks())
    assert blocks[2] - blocks[0] < 3000


def test_no_field_of_any_message_can_be_changed_on_the_way():
    log = []
    swarm = swarm_of("swarm", 0, "channel.loss=0.1", air=logged(log), handlers={"digest": digest})
    for name in swarm.run.roster.terminals * 5:
        swarm.submit(name, "digest", bytes(100_000))
    swarm.run_slots(12)
    samples = {type(one): (to, one) for to, one in log if not isinstance(one, messages.Command)}
    assert len(samples) >= 14
    for to, real in samples.values():
        counts, other = (
            swarm.agents[to].counts,
            "uav_2" if real.stamp.sender != "uav_2" else "uav_1",
        )
        names = [name for name in real.__struct_fields__ if name != "stamp"]
        forgeries = [replace(real, **{name: "x"}) for name in names]
        for change in (
            {"auth": b""},
            {"slot": 99},
            {"phase": 9},
            {"boot_id": 1},
            {"sender": other},
        ):
            forgeries.append(replace(real, stamp=real.stamp._replace(**change)))
        before = counts.unauthentic_messages
        for message in (real, *forgeries):
            swarm.agents[to].receive(message)
        assert counts.unauthentic_messages == before + len(forgeries), real


def test_a_terminals_keys_speak_for_no_other_terminal_and_steer_no_uav():
    swarm = swarm_of("swarm", 0)
    thief, uav = swarm.agents["terminal_0"], swarm.agents["uav_0"]
    for sender, to, message in (
        ("terminal_1", "uav_0", messages.Bid(*[1.0] * 7)),
        ("uav_1", "uav_0", messages.Intent(0.0, 0.0, 0.0, 9.0, False)),
        ("uav_1", "terminals", messages.Intent(0.0, 0.0, 0.0, 9.0, False)),
    ):
        message.stamp = messages.Stamp(sender, to)
        uav.receive(*thief.sealed([message]))
        assert message.stamp.auth
    assert uav.counts.unauthentic_messages == 3


def test_keys_of_format_1_gain_their_links_and_keep_the_rest():
    swarm = swarm_of("access", 5)
    shelf = swarm.home.within("nodes").within("bs")
    keys = json.loads(shelf.read("keys.json"))
    old = {"format": 1, "report_key": keys["report_key"], "ground_key": keys["ground_key"]}
    shelf.write("keys.json", json.dumps(old).encode())
    with pytest.raises(UserError, match="run `uavmec rollout keys` again"):
        swarm.boot("bs")
    provide_keys(swarm.home, swarm.run.roster)
    assert json.loads(shelf.read("keys.json")) == keys


@pytest.mark.parametrize("lead", [-4, 3, 70, -7000, 7000])
def test_a_clock_that_is_far_off_is_reported_and_its_uav_is_done_without(lead):
    log = []
    swarm = swarm_of("access", 0, "terminals.arrival_mb=5", air=logged(log))
    swarm.clock_leads = dict.fromkeys(swarm.agents, 7000) | {"uav_0": 7000 + lead}
    swarm.run_slots(15)
    log.clear()
    swarm.run_slots(15)
    figures = swarm.ground.summary(ended=False)
    assert figures["clocks_apart_s"] == {"uav_0": pytest.approx(lead / 7)}
    assert swarm.agents["terminal_0"].clocks.apart_s.keys() == {"uav_0"}
    assert not [to for to, one in log if to == "uav_0" and isinstance(one, messages.Bid)]
    assert figures["slots"] < 45 and figures["watchdog"] == {}
    assert_balanced(figures["ledger"])


def test_a_node_whose_clock_is_set_forward_does_not_run_the_slots_between():
    terminal = swarm_of("access", 0).agents["terminal_0"]
    terminal.advance(20)
    assert {one.stamp.slot for one in terminal.advance(7 * 10**8 + 6)} == {10**8}
