"""Training from telemetry, on the in-process swarm."""

import time
from concurrent.futures import Future
from dataclasses import replace

import numpy as np
import psutil
import pytest
from rollouts import bundle, history, run_until, stage, start, swarm_on, verdict, version_of
from support import ROOT, simulate

from uavmec import load_scenario
from uavmec.agents.emulator import ChannelEmulator
from uavmec.agents.messages import Telemetry
from uavmec.errors import RunError, UserError
from uavmec.learn.correction import Correction
from uavmec.policy.inference import OnnxGraph
from uavmec.rollout.lesson import Proposal
from uavmec.rollout.package import pack_bundle, unpack, write_package
from uavmec.rollout.settings import live_settings
from uavmec.study.trainer import train_apart
from uavmec.worlds.evaluation import play_slot
from uavmec.worlds.hindsight import RecordedDemand, edge_world

SHIPPED = ROOT / "models" / "access"
SMALL = ["terminals.count=4", "terminals.arrival_mb=20"]


def coached(swarm, answer, *pairs, keep=None):
    """`answer` makes a proposal of a lesson. Returns the list that gains the lessons."""
    lessons = []

    def trainer(lesson):
        lessons.append(lesson)
        future = Future()
        future.set_result(answer(lesson))
        return future

    swarm.ground.train(live_settings(["window_slots=300", *pairs]), trainer, keep)
    return lessons


def offering(path, gain=0.1):
    return lambda lesson: Proposal(pack_bundle(path)["terminal"], gain)


def test_after_a_shift_that_nobody_announced_it_ends_cheaper_than_a_frozen_swarm():
    swarm, shifted = swarm_on("shipped"), load_scenario("access", ["terminals.arrival_mb=4"])
    swarm.emulator = ChannelEmulator(replace(swarm.run, scenario=shifted), 1)
    coached(swarm, lambda lesson: train_apart(lesson).result(300), "steps=100")
    run_until(swarm, lambda: stage(swarm))
    swarm.ground.coach = None
    assert verdict(swarm)["what"] == "promoted"
    assert history(swarm)[2:7] == ["gate", "shadow", "canary", "trial", "promoted"]
    before = swarm.ground.summary(ended=False)
    swarm.run_slots(300)
    totals = [
        (one["cost"] * one["slots"], one["slots"]) for one in (before, swarm.ground.summary(False))
    ]
    frozen = [simulate(shifted, "shipped", 1, slots, 3)["cost"] * slots for _, slots in totals]
    assert totals[1][0] - totals[0][0] < 0.985 * (frozen[1] - frozen[0])


@pytest.mark.parametrize("kind", ["access", "swarm"])
def test_recorded_slots_played_again_give_what_the_terminals_saw(kind):
    swarm = swarm_on("shipped", kind, SMALL)
    swarm = type(swarm)(swarm.run, "shipped")
    lessons = coached(swarm, offering(SHIPPED, 0.0))
    swarm.run_slots(301)
    scenario, recorded = swarm.run.scenario, lessons[0].transitions
    world = edge_world(scenario, RecordedDemand(scenario, recorded, 299))
    world.reset(swarm.run.seed, [0])
    for slot in range(100):
        assert world.terminal_fields[0] == pytest.approx(recorded.fields[slot], rel=1e-6, abs=1e-18)
        play_slot(world, swarm.policy)


def test_forged_gains_are_not_learned_from():
    def air(name, message):
        if isinstance(message, Telemetry) and message.stamp.sender == "terminal_1":
            message.gains[0] *= 2.0
        return (0,)

    swarm = swarm_on("shipped", changes=SMALL, air=air)
    lessons = coached(swarm, offering(SHIPPED))
    swarm.run_slots(310)
    assert not lessons and swarm.ground.counts.refused_messages == 313


def test_a_correction_starts_at_nothing_is_bounded_and_does_not_pile_up():
    random, graph = np.random.default_rng(0), unpack(pack_bundle(SHIPPED)["terminal"])[1]
    rows = random.lognormal(size=(200, 9)) * [1e-11, 1e-11, 20, 5, 5, 5, 0.2, 100, 100]
    correction = Correction.of(graph, rows, random)

    def scores(content, given=rows):
        return OnnxGraph(content, 9, 2, "it")(given)

    untuned = correction.graph([one[None] for one in correction.weights])
    assert scores(untuned) == pytest.approx(scores(graph), abs=1e-6)
    wild = [100.0 * random.normal(size=(1, *one.shape)) for one in correction.weights]
    tuned = correction.graph(wild)
    for given in (rows, 0.0 * rows, 1e6 * rows):
        assert (np.abs(scores(tuned, given) - 0.5) <= 0.5).all()
    again = Correction.of(tuned, rows, random)
    assert again.graph([one[None] for one in again.weights]) == tuned


def test_a_lesson_that_finds_nothing_skips_a_window_and_rules_are_not_trained():
    swarm = swarm_on("shipped", changes=SMALL)
    lessons = coached(swarm, offering(SHIPPED, 0.01))
    swarm.run_slots(1510)
    assert [lesson.seed for lesson in lessons] == [302, 902, 1502]
    assert history(swarm) == ["ground started", "live"]
    swarm = swarm_on("max-weight", changes=SMALL)
    lessons = coached(swarm, offering(SHIPPED))
    swarm.run_slots(310)
    assert not lessons


def test_a_rejected_candidate_is_not_tried_again_and_doubles_the_wait(tmp_path):
    swarm = swarm_on("shipped", changes=SMALL)
    lessons = coached(swarm, offering(bundle(tmp_path, "too-high")))
    swarm.run_slots(910)
    assert [lesson.seed for lesson in lessons] == [302, 902]
    assert history(swarm)[2:] == ["gate", "rolled back"]


def test_without_exploration_a_candidate_is_only_written(tmp_path):
    def keep(package):
        write_package(tmp_path / "kept", package, swarm.run.scenario)
        return "kept"

    swarm = swarm_on(bundle(tmp_path, "weak"), changes=SMALL)
    coached(swarm, offering(SHIPPED), "explore=false", keep=keep)
    swarm.run_slots(310)
    assert history(swarm) == ["ground started", "live"]
    assert version_of(tmp_path / "kept") == version_of(SHIPPED)
    assert "a candidate is in kept" in swarm.ground.coach.notes[0]


def test_the_operator_goes_before_the_trainer(tmp_path):
    swarm, kept = swarm_on(bundle(tmp_path, "weak"), changes=SMALL), []
    coached(swarm, offering(SHIPPED), keep=kept.append)
    run_until(swarm, lambda: stage(swarm) == "shadow")
    start(swarm, bundle(tmp_path, "same"))
    assert history(swarm)[-2:] == ["aborted", "shadow"]
    with pytest.raises(UserError, match="is being tried"):
        start(swarm, SHIPPED)
    swarm.operator().order("abort")
    run_until(swarm, lambda: stage(swarm) == "shadow")
    swarm.operator().order("abort")
    run_until(swarm, lambda: kept)
    assert stage(swarm) is None


def test_a_rollback_in_the_trainers_trial_is_of_the_stable_version(tmp_path):
    swarm = swarm_on(bundle(tmp_path, "weak"), changes=SMALL)
    coached(swarm, offering(SHIPPED))
    run_until(swarm, lambda: stage(swarm) == "shadow")
    status = swarm.operator().order("rollback")
    assert (status["versions"]["terminal"]["stable"], status["rollout"]) == ("max-weight", None)


def test_without_automatic_promotion_a_proved_candidate_waits_for_the_operator(tmp_path):
    swarm = swarm_on(bundle(tmp_path, "weak"))
    swarm.ground.rollouts.stages.promotes = False
    start(swarm, SHIPPED)
    run_until(swarm, lambda: stage(swarm) == "proved")
    swarm.boot("ground")
    swarm.run_slots(250)
    assert stage(swarm) == "proved"
    assert swarm.agents["terminal_0"].keeper.version == version_of(tmp_path / "weak")
    status = swarm.operator().order("promote")
    assert status["versions"]["terminal"]["stable"] == version_of(SHIPPED)


def test_a_trainer_that_is_killed_is_reported_and_no_slot_waits():
    swarm, before = swarm_on("shipped", changes=SMALL), set(psutil.Process().children())
    swarm.ground.train(live_settings(["window_slots=300", "steps=10000"]), train_apart, None)
    swarm.run_slots(400)
    while not (started := set(psutil.Process().children()) - before):
        time.sleep(0.01)
    (child,) = started
    assert not swarm.ground.coach.notes
    child.kill()
    assert isinstance(swarm.ground.coach._job[1].exception(30), RunError)
    swarm.run_slots(1)
    assert "live training failed" in swarm.ground.coach.notes[0]
