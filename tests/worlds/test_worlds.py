import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from support import assert_balanced, simulate

from uavmec import load_scenario
from uavmec.physics import layout, sortie
from uavmec.policy.actors import Actor, Policy
from uavmec.policy.loading import load_policy
from uavmec.worlds.evaluation import make_world, play_slot


def erratic_policy(seed):
    random = np.random.default_rng(seed)
    return Policy(
        Actor("erratic", lambda rows: random.random((len(rows), 2)).round(1)),
        Actor("erratic", lambda rows: random.integers([12, 7, 4], size=(len(rows), 3))),
    )


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("random", (86.6, 28.7, 3.40, 3.133)),
        ("best-channel", (86.1, 35.3, 3.64, 3.58)),
        ("longest-queue", (86.8, 24.9, 2.80, 2.645)),
        ("max-weight", (86.8, 23.7, 2.41, 2.388)),
    ],
)
@pytest.mark.slow
def test_access_baselines_match_an_independent_prototype(name, expected):
    # The queue of best-channel has a heavy tail: its mean over 1,200 episodes varies by 0.7%.
    episodes = 12_000 if name == "best-channel" else 1200
    found = simulate(load_scenario("access"), name, episodes, delays=False)
    keys = ("throughput_mb", "queue_mb", "power_w", "cost")
    assert [found[key] for key in keys] == pytest.approx(expected, rel=0.015)


def test_fleet_and_swarm_baselines_match_an_independent_prototype():
    fupc = simulate(load_scenario("fleet"), "fupc", 200)
    assert (fupc["cost"], fupc["delay_s"], fupc["energy_j"]) == pytest.approx(
        (0.191, 2.49, 133), rel=0.05
    )
    swarm = load_scenario("swarm")
    assert simulate(swarm, "follow", 200, delays=False)["cost"] <= 2.7
    assert simulate(swarm, "parked", 100, delays=False)["cost"] == pytest.approx(5.1, rel=0.15)


@pytest.mark.parametrize("kind", ["access", "fleet", "swarm"])
def test_an_episode_is_the_same_in_any_batch(kind):
    scenario = load_scenario(kind)
    policy, alone, together = (
        load_policy("shipped", scenario),
        make_world(scenario),
        make_world(scenario),
    )
    alone.reset(4, [11])
    together.reset(4, range(5, 22))
    for _ in range(50):
        play_slot(alone, policy)
        play_slot(together, policy)
        assert alone.slot_terms()[0].tolist() == together.slot_terms()[6].tolist()


def test_one_seed_gives_every_policy_the_same_world():
    scenario = load_scenario("swarm")
    arrived = [
        simulate(scenario, name, 2, 30, seed)["ledger"]["arrived_mb"]
        for name, seed in (("parked", 1), ("random", 1), ("parked", 2))
    ]
    assert arrived[0] == arrived[1] != arrived[2]


@settings(max_examples=40)
@given(
    kind=st.sampled_from(["access", "swarm"]),
    changes=st.fixed_dictionaries(
        {
            "terminals.count": st.integers(1, 15),
            "terminals.arrival_mb": st.floats(2, 40),
            "terminals.task_mb": st.sampled_from([0.3, 1.0]),
            "terminals.deadline_s": st.sampled_from([None, 2, 5]),
            "terminals.dual_link": st.booleans(),
            "terminals.max_power_w": st.sampled_from([0, 0.2]),
            "uavs.count": st.integers(1, 5),
            "uavs.admissions": st.integers(0, 4),
            "bs.admissions": st.integers(0, 4),
            "channel.rician_k_db": st.sampled_from([None, 3]),
            "slot_s": st.sampled_from([0.5, 1, 2]),
        }
    ),
)
def test_bits_are_conserved_and_no_queue_is_negative(kind, changes):
    scenario = load_scenario(kind, changes)
    world, policy = make_world(scenario), erratic_policy(0)
    world.reset(0, range(2))
    for _ in range(30):
        play_slot(world, policy)
        assert world.state.held_mb.min() >= 0 and world.state.terminals["backlog_mb"].min() >= 0
        assert np.isfinite(world.slot_terms()).all()
    assert_balanced(simulate(scenario, policy, 2, 30)["ledger"])


def test_task_delay_on_a_worked_example(write):
    """Alone, a terminal does 3 Mb a slot for free: 2, 2 and 5 Mb end in slots 1, 2, 3."""
    changes = {"terminals.arrivals": write("a.csv", "t,mb\n0,2\n0,2\n0,5\n"), "terminals.count": 1}
    changes |= {"terminals.max_power_w": 0, "terminals.cpu_w_per_hz3": 0}
    found = simulate(load_scenario("access", changes), "random", slots=5)
    assert (found["tasks_finished"], found["delay_s"], found["delay_p95_s"]) == (3, 2, 3)
    assert found["queue_mb"] == (9 + 6 + 3) / 5
    found = simulate(
        load_scenario("access", changes | {"terminals.deadline_s": 2}), "random", slots=5
    )
    assert (found["tasks_finished"], found["delay_s"], found["ledger"]["dropped_mb"]) == (2, 1.5, 3)


@pytest.mark.parametrize("kind", ["access", "swarm"])
def test_the_delay_of_small_tasks_obeys_littles_law(kind):
    found = simulate(load_scenario(kind, ["terminals.task_mb=0.05"]), "max-weight", 2, 1500)
    arrival_mb = found["ledger"]["arrived_mb"] / (2 * 1500 * load_scenario(kind).terminals.count)
    assert found["delay_s"] == pytest.approx(found["queue_mb"] / arrival_mb, rel=0.02)
    assert found["tasks_finished"] * 0.05 == pytest.approx(
        found["ledger"]["completed_mb"], rel=1e-3
    )


@pytest.mark.parametrize("policy_name", ["follow", "erratic"])
def test_a_uav_at_its_reserve_empties_flies_home_swaps_and_rejoins(policy_name):
    scenario = load_scenario("swarm")
    policy = erratic_policy(1) if policy_name == "erratic" else load_policy(policy_name, scenario)
    world = make_world(scenario)
    world.reset(3, range(4))
    homes_m, modes = world.state.radios_m[:, 1:].copy(), []
    for _ in range(1900):
        before_m, held_mb = world.state.radios_m[:, 1:].copy(), world.state.held_mb[:, 1:4].copy()
        away = ~world.state.admitting
        play_slot(world, policy)
        sorties, positions_m = world.flight.sorties, world.state.radios_m[:, 1:]
        swapping = sorties["mode"] == sortie.SWAPPING
        assert (world.state.held_mb[:, 1:4][away] <= held_mb[away]).all()
        assert not world.state.held_mb[:, 1:4][swapping].any()
        assert (np.linalg.norm(positions_m - homes_m, axis=-1)[swapping] < 17).all()
        assert np.linalg.norm(positions_m - before_m, axis=-1).max() <= 10 + 1e-9
        assert min(pdist(places_m).min() for places_m in positions_m) >= 10 - 1e-6
        assert sorties["battery_j"].min() > 0
        modes.append(sorties["mode"].copy())
    assert ((np.array(modes) == sortie.SWAPPING).sum(axis=0) == 60).all()
    assert (modes[-1] == sortie.SERVING).all()


def test_a_fleet_battery_is_never_overdrawn():
    scenario = load_scenario("fleet", ["uavs.battery_j=3000"])
    found = simulate(scenario, erratic_policy(2), 3, 400)
    assert found["energy_j"] * 400 <= 3000 and found["ledger"]["dropped_mb"] > 0
    assert_balanced(found["ledger"])


def test_shared_stations_slow_down_when_crowded():
    crowd = {"uavs.positions_m": [[200 + 10 * i, 250] for i in range(10)]}
    static, shared = (
        simulate(load_scenario("fleet", crowd | {"gbs.contention": mode}), "fupc")["delay_s"]
        for mode in ("static", "shared")
    )
    assert static == pytest.approx(1.0, rel=0.05)
    assert shared > 2 * static


@pytest.mark.parametrize("index", [layout.DESTINATION_COUNT, -1, np.nan])
def test_actions_out_of_range_are_refused(index):
    world = make_world(load_scenario("fleet"))
    world.reset(0, [0])
    with pytest.raises(ValueError, match="UAV actions"):
        world.step(None, np.full((1, 20, 3), index))
