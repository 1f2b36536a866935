"""The fence and no-fly zones, checked with shapely, which the compiled rules do not use."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from uavmec import load_scenario
from uavmec.errors import UserError
from uavmec.learn.variants import Variants
from uavmec.physics import layout, sortie
from uavmec.physics.walls import way_to
from uavmec.scenario import derived
from uavmec.worlds.evaluation import make_world

CUP = [
    [600, 300],
    [800, 300],
    [800, 320],
    [620, 320],
    [620, 680],
    [800, 680],
    [800, 700],
    [600, 700],
]
ZONES = {
    "safety.fence_m": [[20, 0], [950, 40], [1100, 900], [500, 760], [0, 990]],
    "safety.no_fly_m": [CUP, [[100, 100], [400, 100], [400, 100.5]]],
}


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.sampled_from([0.0, 12.0]))
def test_no_action_in_training_crosses_a_wall_or_its_margin(seed, margin_m):
    scenario = load_scenario("fleet", ZONES | {"safety.margin_m": margin_m, "uavs.battery_j": 1e9})
    world, random, path_m = make_world(scenario), np.random.default_rng(seed), []
    world.reset(seed, [0])
    for slot in range(60):
        path_m.append(world.uav_fields[0, :, :2].copy())
        if slot % 10 == 0:
            actions = random.integers([12, 7, 4], size=(1, 20, 3))
        world.step(None, actions)
    region, paths = derived.free_region(scenario), shapely.linestrings(np.swapaxes(path_m, 0, 1))
    assert shapely.contains(region, paths).all()
    assert margin_m - 1e-6 <= shapely.distance(paths, region.boundary).min() < margin_m + 8.0
    assert min(pdist(one).min() for one in path_m) >= 10.0 + 2.0 * margin_m - 1e-6


def test_the_way_out_of_a_cup_is_the_shortest():
    airspace = derived.airspace(load_scenario("swarm", {"safety.no_fly_m": [CUP]}))
    *turn_m, length_m = way_to(airspace, (700.0, 400.0), (500.0, 500.0))
    assert turn_m == pytest.approx([801, 321])
    assert length_m == pytest.approx(np.hypot(101, 79) + 22 + 202 + np.hypot(99, 201))


@pytest.mark.parametrize("margin_m", [0.0, 10.0])
def test_a_uav_at_its_reserve_gets_home_from_inside_a_cup(margin_m):
    changes = {"safety.no_fly_m": [CUP], "safety.margin_m": margin_m, "uavs.battery_j": 30_000}
    world = make_world(load_scenario("swarm", changes))
    world.reset(0, [0])
    world.state.radios_m[0, 1, :2] = 660.0, 500.0
    own, still = world.flight.sorties[0, 0], np.full((1, 3, 3), [0, 0, layout.CLOUD])
    while own["mode"] != sortie.SWAPPING:
        assert own["battery_j"] > 0.0
        world.step(np.full((1, 12, 2), 0.5), still)
    assert np.hypot(*world.state.radios_m[0, 1, :2] - 500.0) < 40.0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("safety.fence_m=[[0,0],[9,9]]", "safety.fence_m is .* such as"),
        ("safety.no_fly_m=[[0,0],[9,9],[0,9]]", r"safety.no_fly_m is .* such as \[\[\["),
        ("safety.fence_m=[[0,0],[9,9],[9,0],[0,9]]", "crosses itself"),
        ("safety.fence_m=[[-9,-9],[-1,-9],[-1,-1]]", "no room"),
        ("safety.no_fly_m=[[[400,400],[600,400],[500,600]]]", "home of uav_0"),
        (f"safety.fence_m={[[i, i * i] for i in range(301)]}", "over 300 corners"),
        ("safety.ceiling_m=60", "above safety.ceiling_m"),
        ("origin.latitude_deg=3", "origin needs all"),
    ],
)
def test_bad_zones_are_refused(change, message):
    with pytest.raises(UserError, match=message):
        load_scenario("swarm", [change])


def test_a_scenario_without_zones_is_stored_as_before_they_existed():
    plain, fenced = load_scenario("swarm"), load_scenario("swarm", ["safety.margin_m=3"])
    assert not {"safety", "origin"} & plain.model_dump().keys()
    assert type(fenced).model_validate(fenced.model_dump(mode="json")) == fenced
    variants = Variants([plain, fenced])
    assert variants.conditions(plain) != variants.conditions(fenced)
