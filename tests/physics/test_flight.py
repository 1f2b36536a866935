import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from uavmec import load_scenario
from uavmec.physics import backhaul, layout, moves, sortie, tasks
from uavmec.physics.observations import observe_uav
from uavmec.scenario import derived

SCENARIO = load_scenario("fleet")
AIRSPACE, FLEET = derived.airspace(SCENARIO), derived.fleet(SCENARIO)
LINKS, STATIONS_M = derived.backhaul(SCENARIO), derived.stations_m(SCENARIO)


@given(st.integers(0, 2**32))
def test_moves_keep_the_square_and_the_separation_all_along_their_paths(seed):
    random, crowded = np.random.default_rng(seed), AIRSPACE._replace(side_m=80.0)
    starts_m = moves.random_starts_m(crowded, 14, seed)[:, :2]
    intents = np.zeros(14, moves.INTENT)
    intents["east_m"], intents["north_m"] = starts_m.T
    intents["heading_rad"], intents["may_detour"] = (
        random.uniform(0, 7, 14),
        random.random(14) < 0.3,
    )
    intents["distance_m"] = 8.0 * random.integers(7, size=14)
    offsets_m, shortened = moves.resolve_moves(crowded, intents, seed, 3)
    for part in np.linspace(0, 1, 50):
        assert pdist(starts_m + part * offsets_m).min() >= 10 - 1e-9
    assert (np.abs(starts_m + offsets_m - 40) <= 40 + 1e-6).all()
    wanted = intents["distance_m"] * np.exp(1j * intents["heading_rad"])
    assert (shortened == (np.abs(offsets_m @ [1, 1j] - wanted) > 1e-9)).all()


@given(st.integers(0, 2**32))
def test_many_uavs_start_apart_and_no_further_than_they_must(seed):
    field = AIRSPACE._replace(side_m=500.0, margin_m=2.5)
    assert 15 <= pdist(moves.random_starts_m(field, 400, seed)).min() < 15.5


def test_with_a_margin_the_separation_holds_although_intents_are_lost():
    assert min(map(least_separation_m, range(3000))) >= 20 - 1e-9


def least_separation_m(seed):
    random, field = np.random.default_rng(seed), AIRSPACE._replace(side_m=200.0, margin_m=5.0)
    starts_m = moves.random_starts_m(field, 8, seed)[:, :2]
    intents = np.zeros(8, moves.INTENT)
    intents["east_m"], intents["north_m"] = starts_m.T
    intents["heading_rad"], intents["distance_m"] = random.uniform(0, 7, 8), 48.0
    intents["may_detour"] = random.random(8) < 0.3
    offsets_m = np.zeros((8, 2))
    for uav in range(8):
        heard, lost = intents.copy(), (random.random(8) < 0.15) & (np.arange(8) != uav)
        heard["distance_m"][lost], heard["berth_m"][lost] = 0.0, moves.unknown_berth_m(field)
        offsets_m[uav] = moves.resolve_moves(field, heard, seed, 3)[0][uav]
    return min(pdist(starts_m + part * offsets_m).min() for part in np.linspace(0, 1, 12))


def test_neither_of_two_rivals_always_gives_way():
    intents = np.array([(100, 100, 0, 48, False, 0), (190, 100, np.pi, 48, False, 0)], moves.INTENT)
    yields = np.array([moves.resolve_moves(AIRSPACE, intents, 5, slot)[1] for slot in range(400)])
    assert (yields.sum(axis=1) == 1).all()
    assert yields.mean(axis=0) == pytest.approx([0.5, 0.5], abs=0.1)


def test_a_gbs_is_masked_beyond_its_reach():
    def station(destination, range_m):
        return backhaul.station_for(LINKS, STATIONS_M, destination, 750.0 + range_m, 250.0)

    assert station(layout.GBS_ELSE_CLOUD, 97.3) == 2
    assert station(layout.GBS_ELSE_CLOUD, 97.5) == backhaul.CLOUD_STATION
    assert station(layout.GBS_ELSE_ON_BOARD, 97.5) == backhaul.NO_STATION


def test_task_costs_on_worked_examples():
    task = (0.15, 10.0)
    on_board = tasks.processing_cost(FLEET, LINKS, task, backhaul.NO_STATION, 0.0, (1.0, 1.0))
    assert on_board == pytest.approx((2.0, 250.0))
    sending_s = 0.15 / (0.5 * np.log2(1 + 1e-11 / (10**-20.4 * 0.5e6)))
    at_gbs = tasks.processing_cost(FLEET, LINKS, task, 1, 1e-11, (1.0, 1.0))
    assert at_gbs == pytest.approx((sending_s + 1.0, sending_s))
    flight = tasks.fly(FLEET, AIRSPACE, np.zeros(3), np.array([0.0, 48.0]), 2000.0)
    assert flight == pytest.approx((4.0, 1080.0, 920.0))
    assert tasks.task_cost(FLEET, 11.0, 100.0, True) == pytest.approx(0.55 + 0.05 + 1)
    assert tasks.granted_shares(FLEET._replace(shared=True), 1, 4, 20, 3) == pytest.approx(
        (5, 5 / 3)
    )


def test_propulsion_power_in_hover_and_at_speed():
    airframe = derived.airframe(load_scenario("swarm"))
    assert sortie.propulsion_w(airframe, 0.0) == pytest.approx(168.49)
    assert sortie.propulsion_w(airframe, 10.0) == pytest.approx(126.0, abs=0.1)


def test_the_mean_action_is_that_of_the_neighbours_alone():
    positions_m = np.array(
        [[200, 250, 100], [200, 280, 100], [100, 250, 100], [900, 900, 100]], float
    )
    actions = np.array([[5, 5, 3], [0, 1, 2], [3, 1, 0], [7, 6, 1]])
    names = derived.uav_fields(SCENARIO)
    out = np.full(len(names), np.nan)
    observe_uav(AIRSPACE, STATIONS_M, 0, np.arange(4), positions_m, actions, 9.0, (0.1, 5.0), out)
    assert {name: value for name, value in zip(names[5:], out[5:], strict=True) if value} == {
        "gbs_bearing_east": 1,
        "gbs_range_m": 50,
        "neighbour_north_m": 30,
        "mean_heading_0": 0.5,
        "mean_heading_3": 0.5,
        "mean_distance_1": 1,
        "mean_destination_0": 0.5,
        "mean_destination_2": 0.5,
    }
