import random

import pytest
from rollouts import (
    bundle,
    history,
    run_until,
    running,
    stage,
    start,
    swarm_on,
    verdict,
    version_of,
)
from support import ROOT, assert_same_figures, simulate

from uavmec import UserError
from uavmec.agents import messages
from uavmec.rollout.controller import LEASE_SLOTS
from uavmec.rollout.package import pack_bundle
from uavmec.rollout.settings import trial_settings
from uavmec.study import drill_cases

SHIPPED = ROOT / "models" / "access"


def test_a_better_version_passes_every_stage_and_no_slot_is_missed(tmp_path):
    seen = {}

    def air(name, message):
        if isinstance(message, messages.Telemetry) and message.action:
            own = seen.setdefault(message.stamp.slot, (stage(swarm) if swarm else None, {}))
            own[1][message.stamp.sender] = message.policy_version
        return (0,)

    swarm, new = None, version_of(SHIPPED)
    swarm = swarm_on("longest-queue", air=air)
    start(swarm, SHIPPED, "gate=true")
    run_until(swarm, lambda: stage(swarm) == "canary")
    cohort = swarm.operator().ask("status")["rollout"]["cohort"]
    found = verdict(swarm)
    assert found["what"] == "promoted" and -0.25 < found["evidence"]["gaps"]["cost"] < -0.1
    assert history(swarm)[2:] == ["gate", "shadow", "canary", "trial", "promoted", "live"]
    assert running(swarm) == {new} and list(seen) == list(range(len(seen)))
    obeying = {}
    for at, versions in seen.values():
        assert len(versions) == 10
        obeying.setdefault(at, set()).add(frozenset(k for k, v in versions.items() if v == new))
    assert obeying["gate"] == obeying["shadow"] == {frozenset()}
    assert obeying["canary"] == {frozenset(), frozenset(cohort)} and len(cohort) == 2
    assert {len(nodes) for nodes in obeying["trial"]} >= {0, 10}


def test_a_shadow_changes_nothing(tmp_path):
    swarm = swarm_on("shipped")
    start(swarm, bundle(tmp_path, "weak"), "shadow_slots=100")
    swarm.run_slots(47)
    expected = simulate(swarm.run.scenario, "shipped", slots=50, seed=3)
    assert stage(swarm) == "shadow"
    assert_same_figures(swarm.ground.summary(ended=False), expected)


def test_a_worse_version_is_rolled_back_and_needs_the_operators_word_to_return(tmp_path):
    swarm, weak = swarm_on("shipped"), bundle(tmp_path, "weak")
    start(swarm, weak)
    assert verdict(swarm)["what"] == "rolled back" and running(swarm) == {version_of(SHIPPED)}
    with pytest.raises(UserError, match="--again"):
        start(swarm, weak)
    start(swarm, weak, "harm_budget_slots=0.5", again=True)
    assert "harm budget" in verdict(swarm)["reason"]


@pytest.mark.parametrize(("name", "reason"), [("weak", "it costs"), ("nan", "it gave NaN")])
def test_the_gate_keeps_a_bad_version_from_the_nodes(tmp_path, name, reason):
    swarm = swarm_on("shipped")
    start(swarm, bundle(tmp_path, name), "gate=true")
    with pytest.raises(UserError, match="yet to pass the simulator gate"):
        swarm.operator().order("promote")
    assert reason in verdict(swarm)["reason"] and "shadow" not in history(swarm)


def test_a_flight_policy_cannot_skip_the_gate_and_is_versioned_apart(tmp_path):
    swarm = swarm_on("follow", "swarm", ["episode_slots=120"])
    parked = bundle(tmp_path, "parked", "swarm", "uav", drill_cases._NEVER_MOVES)
    with pytest.raises(UserError, match="must pass the simulator gate"):
        start(swarm, parked, role="uav")
    start(swarm, parked, "gate=true", role="uav")
    assert "in the simulator it costs" in verdict(swarm)["reason"]
    start(swarm, ROOT / "models" / "swarm", "gate=true", role="uav")
    run_until(swarm, lambda: stage(swarm) == "canary")
    swarm.operator().order("promote")
    swarm.run_slots(8)
    versions = {"terminal": ["max-weight"], "uav": [version_of(ROOT / "models" / "swarm", "uav")]}
    assert swarm.ground.summary(ended=False)["policy_versions"] == versions


def test_the_operator_promotes_aborts_and_rolls_back_on_the_record(tmp_path):
    swarm, same = swarm_on("shipped"), bundle(tmp_path, "same")
    with pytest.raises(UserError, match="stable one already"):
        start(swarm, SHIPPED)
    start(swarm, same)
    with pytest.raises(UserError, match="is being tried"):
        start(swarm, same)
    assert swarm.operator().order("abort")["rollout"] is None
    start(swarm, same)
    swarm.operator().order("promote", reason="tested apart")
    found = verdict(swarm)
    assert found["by"].startswith("operator ") and found["reason"] == "tested apart"
    assert running(swarm) == {version_of(same)}
    for expected in (version_of(SHIPPED), "max-weight"):
        swarm.operator().order("rollback")
        swarm.run_slots(4)
        assert running(swarm) == {expected}
    with pytest.raises(UserError, match="nothing before it"):
        swarm.operator().order("rollback")


def test_a_version_is_live_only_when_the_node_that_was_away_has_it(tmp_path):
    swarm = swarm_on("max-weight")
    del swarm.agents["terminal_4"]
    start(swarm, SHIPPED)
    swarm.operator().order("promote")
    swarm.run_slots(15)
    own = swarm.operator().ask("status")["versions"]["terminal"]
    assert (own["live"], own["waiting_for"]) == (False, ["terminal_4"])
    swarm.boot("terminal_4")
    swarm.run_slots(5)
    assert running(swarm) == {version_of(SHIPPED)} and history(swarm)[-1] == "live"
    del swarm.agents["ground"]
    swarm.boot("terminal_4")  # from its own folder this time
    swarm.run_slots(1)
    assert running(swarm) == {version_of(SHIPPED)}


def test_without_the_ground_a_trial_lapses_and_a_new_one_takes_it_up(tmp_path):
    swarm = swarm_on("longest-queue")
    start(swarm, SHIPPED)
    run_until(swarm, lambda: len(swarm.ground.rollouts.stages.pairs) == 5)
    del swarm.agents["ground"]
    swarm.run_slots(LEASE_SLOTS)
    for _ in range(25):
        swarm.run_slots(1)
        assert running(swarm) == {"longest-queue"}
    swarm.boot("ground")
    assert len(swarm.ground.rollouts.stages.pairs) == 5
    assert verdict(swarm)["what"] == "promoted" and running(swarm) == {version_of(SHIPPED)}


@pytest.mark.parametrize("flaw", ["lost", "NaN"])
def test_missing_or_nan_reports_never_promote(flaw):
    swarm = swarm_on("random")
    start(swarm, SHIPPED, "max_pairs=16")
    run_until(swarm, lambda: stage(swarm) == "trial")
    bs = swarm.agents["bs"]
    close_slot = bs.close_slot

    def flawed():
        if bs.slot % 20 == 0:
            bs.report.terms.energy_j = float("nan")
        lost = flaw == "lost"
        return [one for one in close_slot() if not (lost and one.stamp.slot % 20 == 0)]

    bs.close_slot = flawed
    found = verdict(swarm)
    assert found["what"] == "inconclusive" and "14 lacked reports" in found["reason"]
    assert running(swarm) == {"random"}


@pytest.mark.parametrize("seed", range(6))
def test_whatever_is_lost_or_killed_all_end_on_the_grounds_version(tmp_path, seed):
    lots, calm = random.Random(seed), False

    def air(name, message):
        return (0,) if calm else lots.choice([(), (0,), (0,), (0,), (0, 9), (lots.randrange(200),)])

    swarm = swarm_on("max-weight", changes=["terminals.count=4"], seed=seed, air=air)
    packages = [pack_bundle(bundle(tmp_path, name))["terminal"] for name in ("same", "nan", "weak")]
    for _ in range(40):
        swarm.boot(lots.choice(list(swarm.agents)))
        try:
            action = lots.choice(
                ["start", "start", "promote", "promote", "abort", "rollback", "rotate"]
            )
            if action == "start":
                settings = trial_settings("terminal", ["gate=false"])
                swarm.operator().order(action, lots.choice(packages), settings=settings, again=True)
            else:
                swarm.operator().order(action)
        except UserError as error:
            assert "the ground refused" in str(error)
        swarm.run_slots(lots.randrange(6))
    calm = True
    if stage(swarm):
        swarm.operator().order("abort")
    swarm.run_slots(60)
    own = swarm.operator().ask("status")["versions"]["terminal"]
    assert running(swarm) == {own["stable"]} and own["live"] and "promoted" in history(swarm)


def test_a_trial_rests_while_uavs_are_away_and_then_goes_on(tmp_path):
    """The candidate's harm could not be measured then."""
    changes = ["uavs.battery_j=60000", "uavs.swap_s=20", "terminals.count=3", "area_m=300"]
    swarm, uav_names = swarm_on("shipped", "swarm", changes), ("uav_0", "uav_1", "uav_2")
    candidate = bundle(tmp_path, "same", "swarm")
    start(swarm, candidate, "canary_pairs=1", "futile_gain=1e-9", "harm_budget_slots=1e9")

    def tried():
        return version_of(candidate) in running(swarm)

    run_until(swarm, lambda: not all(swarm.agents[name].admitting for name in uav_names))
    swarm.run_slots(42)
    for _ in range(70):
        swarm.run_slots(1)
        assert not tried()
    run_until(swarm, tried, 200)
    swarm.run_slots(45)
    evidence = swarm.ground.rollouts.status()["rollout"]["evidence"]
    assert evidence["pairs_set_aside"] > 4 and evidence["spoilt_pairs"] == 0
