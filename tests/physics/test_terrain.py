"""Each option of the channel against its distribution, through the code that worlds use."""

import numpy as np
import pytest
from scipy import stats
from support import simulate

from uavmec import UserError, load_scenario
from uavmec.worlds.demand import Demand, episode_keys

RADIOS_M = [[0.0, 0.0, 25.0], [250.0, 250.0, 100.0]]


def gains_db(options, places_m, slots=(0,), episodes=3000, radios_m=RADIOS_M, granted_w=None):
    """Over the plain path loss, by slot, episode, terminal and radio."""
    changes = {"terminals.count": len(places_m), "uavs.count": 1, "uavs.positions_m": None}
    options = {"shadowing_db": 0} | options
    demand = Demand(load_scenario("access", changes | {"channel": options}))
    demand.reset(episode_keys(1, range(episodes)))
    demand.positions_m(0)[..., :2] = places_m
    if granted_w is not None:
        demand.granted_w[:] = granted_w
    radios = np.tile(radios_m, (episodes, 1, 1))
    found = np.array([demand.gains(slot, radios) for slot in slots])
    return 10 * np.log10(found) - plain_db(places_m, radios_m)


def plain_db(places_m, radios_m=RADIOS_M):
    offsets_m = np.pad(places_m, ((0, 0), (0, 1)))[:, None] - np.array(radios_m)
    return -40 - 30 * np.log10(np.linalg.norm(offsets_m, axis=-1))


def likeness(one, other):
    return np.corrcoef(one, other)[0, 1]


SMOOTH = {"shadowing_db": 6, "shadowing_distance_m": 50, "shadowing_time_s": 10}


def test_correlated_shadowing_is_normal_and_decays_with_distance_and_time():
    places_m = [[100, 100], [110, 100], [130, 140], [100, 200], [400, 300]]
    found = gains_db(SMOOTH, places_m, slots=(7, 12, 17, 57), episodes=6000)
    first = found[0, :, 0, 1]
    assert stats.kstest(first, "norm", (0, 6)).pvalue > 0.01
    for terminal, apart_m in enumerate([0, 10, 50, 100, 360]):
        for slot, later_s in enumerate([0, 5, 10, 50]):
            expected = np.exp(-apart_m / 50 - later_s / 10)
            assert likeness(first, found[slot, :, terminal, 1]) == pytest.approx(expected, abs=0.05)
    assert abs(likeness(first, found[0, :, 0, 0])) < 0.05
    moved = gains_db(SMOOTH, places_m, (7,), 6000, [RADIOS_M[0], [280.0, 290.0, 100.0]])
    assert likeness(first, moved[0, :, 0, 1]) == pytest.approx(np.exp(-1), abs=0.05)


def test_either_correlation_alone_leaves_the_other_as_it_says():
    places_m = [[100, 100], [101, 100]]
    still = gains_db(SMOOTH | {"shadowing_time_s": None}, places_m, (0, 500))
    assert np.array_equal(still[0], still[1])
    own = gains_db(SMOOTH | {"shadowing_distance_m": None}, places_m, (0, 10))[..., 1]
    assert abs(likeness(own[0, :, 0], own[0, :, 1])) < 0.06
    assert likeness(own[0, :, 0], own[1, :, 0]) == pytest.approx(np.exp(-1), abs=0.06)


@pytest.mark.parametrize("correlated", [False, True])
def test_a_line_of_sight_is_as_likely_as_its_elevation_says(correlated):
    degrees = np.array([5, 15, 25, 45, 80])
    places_m = [[250 + 100 / np.tan(np.radians(one)), 250] for one in degrees]
    options = {"line_of_sight": "urban", "shadowing_time_s": 30 if correlated else None}
    found = gains_db(options, places_m, (0, 1))[..., 1].round(6)
    assert set(found.ravel()) == {-1.0, -20.0}
    expected = 1 / (1 + 9.61 * np.exp(-0.16 * (degrees - 9.61)))
    assert (found[0] == -1).mean(axis=0) == pytest.approx(expected, abs=0.03)
    assert (likeness(*found[:, :, 2]) > 0.6) == correlated


def test_fading_is_rician_in_sight_and_rayleigh_out_of_it():
    options = {"rician_k_db": 10, "buildings_m": [[40, 40, 60, 60, 500]], "blockage_db": 0}
    amplitudes = 10 ** (gains_db(options, [[100, 100]])[0, :, 0] / 20)
    assert stats.kstest(amplitudes[:, 0], "rayleigh", (0, 0.5**0.5)).pvalue > 0.01
    assert stats.kstest(amplitudes[:, 1], "rice", (20**0.5, 0, 22**-0.5)).pvalue > 0.01


def test_a_building_blocks_just_the_rays_that_pass_through_it():
    random = np.random.default_rng(0)
    places_m, box_m = random.uniform(0, 500, (300, 2)), [150, 180, 220, 300, 75]
    found = gains_db({"buildings_m": [box_m]}, places_m, episodes=1)[0, 0, :, 1]
    along = np.linspace(0, 1, 4000)[:, None, None]
    rays_m = (1 - along) * np.pad(places_m, ((0, 0), (0, 1))) + along * RADIOS_M[1]
    inside = (rays_m[..., :2] > box_m[:2]).all(axis=-1) & (rays_m < box_m[2:]).all(axis=-1)
    assert found == pytest.approx(-20.0 * inside.any(axis=0)) and 30 < (found < -1).sum() < 270


def test_blockage_comes_in_spells_of_the_stated_share_and_length():
    options = {"blocked_fraction": 0.25, "blocked_s": 8}
    blocked = gains_db(options, [[9, 9], [9, 9]], range(400), 200)[..., 1] < -10
    assert blocked.mean() == pytest.approx(0.25, abs=0.01)
    spells = (blocked[1:] & ~blocked[:-1]).sum()
    assert blocked[1:].sum() / spells == pytest.approx(8 / (1 - 0.25), rel=0.04)
    assert abs(likeness(blocked[..., 0].ravel(), blocked[..., 1].ravel())) < 0.03


def test_an_outside_sender_raises_the_noise_at_each_receiver_for_its_share_of_slots():
    found = gains_db({"interferers": [[300, 200, 0, 0.002, 0.3]]}, [[9, 9]])[0, :, 0]
    on = found[:, 0] < -1e-6
    assert on.mean() == pytest.approx(0.3, abs=0.03)
    rise = 1 + 0.002 * 10 ** (plain_db([[300, 200]])[0] / 10) / 10 ** (-144 / 10)
    assert found == pytest.approx(np.outer(on, -10 * np.log10(rise)), abs=1e-9)


def test_a_terminal_that_sends_to_one_radio_is_noise_at_the_other():
    places_m = [[200, 250], [30, 40]]
    found = gains_db({"interference": 0.5}, places_m, (0, 1), 1, granted_w=[[0, 0.2], [0, 0]])
    rise = 1 + 0.5 * 0.2 / 4 * 10 ** (plain_db(places_m)[0, 0] / 10) / 10 ** (-144 / 10)
    assert found[0, 0] == pytest.approx(np.tile([-10 * np.log10(rise), 0], (2, 1)), abs=1e-9)
    assert found[1] == pytest.approx(0, abs=1e-9)
    quiet, loud = (
        simulate(load_scenario("access", {"channel.interference": one}), "max-weight", 5)["cost"]
        for one in (0, 1)
    )
    assert loud > 1.5 * quiet


def test_a_log_with_times_and_links_is_replayed_as_measured(write):
    rows = "0,terminal_1,uav_0,90", "2.5,terminal_1,UAV 0,95", "1,0,bs,101", "4,terminal_1,uav_0,99"
    log = write("log.csv", "\n".join(["time,terminal,radio,path_loss_db", *rows]))
    places_m = [[9, 9], [20, 20]]
    found = gains_db({"path_loss_log": log}, places_m, range(7), 1)[:, 0]
    losses_db = -(found + plain_db(places_m))
    assert losses_db[:, 1, 1] == pytest.approx([90, 90, 90, 95, 99, 90, 90])
    assert losses_db[:, 0, 0] == pytest.approx([101] * 7)
    assert found[:, 0, 1] == pytest.approx(0, abs=1e-9)


def test_a_log_by_distance_gives_the_spread_that_was_measured_there(write):
    random = np.random.default_rng(0)
    near_db, far_db = random.normal(95, 2, 200), 120 + random.exponential(5, 200)
    rows = [f"100,{one}" for one in near_db] + [f"300,{one}" for one in far_db]
    log = write("log.csv", "\n".join(["distance_m,path_loss_db", *rows]))
    places_m = [[250, 250], [250 + 800**0.5 * 10, 250]]
    found = -(gains_db({"path_loss_log": log}, places_m)[0] + plain_db(places_m))[..., 1]
    assert stats.ks_2samp(found[:, 0], near_db).pvalue > 0.1
    assert stats.ks_2samp(found[:, 1], far_db).pvalue > 0.1


@pytest.mark.parametrize("kind", ["access", "fleet", "swarm"])
def test_options_that_are_off_leave_no_trace_in_what_identifies_a_run(kind):
    dump = load_scenario(kind).model_dump()
    assert len(dump["channel"]) == 5 and not {"failures", "outages"} & dump.keys()
    assert load_scenario(kind, ["channel.loss=0.2"]).model_dump()["channel"]["loss"] == 0.2


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("channel.loss=1.5", "channel.loss is 1.5"),
        ("channel.line_of_sight=city", "give suburban, urban"),
        ("channel.line_of_sight=[1, 2]", r"such as \[9.61"),
        ("channel.buildings_m=[[5, 5, 1, 9, 3]]", "west, south, east, north, height"),
        ("channel.interferers=[[1, 2]]", "W/MHz"),
        ("backhaul.loss=0.1", "unknown key backhaul.loss"),
        ("failures=[{nodes: [uav_7], from_slot: 3}]", "names 'uav_7'"),
        ("failures=[{node: uav_1, slot: 3}]", "such as .{nodes"),
        ("outages=[uav_1]", "such as .{nodes"),
        ("outages=[{nodes: [bs], from_slot: 3, to_slot: 3}]", "after its from_slot"),
    ],
)
def test_a_wrong_option_is_named_with_its_remedy(change, words):
    with pytest.raises(UserError, match=words):
        load_scenario("swarm", [change])
