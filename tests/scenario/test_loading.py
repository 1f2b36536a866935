import numpy as np
import pytest

from uavmec import UserError, load_scenario
from uavmec.scenario import derived


def test_the_built_in_access_has_the_constants_of_the_model():
    scenario = load_scenario("access")
    access = derived.access(scenario)
    assert access.uav_uplink == pytest.approx((4, 0.2, 3, 0.01, 120, 1))
    assert access.uav_server == pytest.approx((40, 0.001, 120))
    assert (access.bs_capacity_mb, access.receive_j_per_mb) == pytest.approx((60, 0.001))
    assert derived.radios_m(scenario).tolist() == [[250, 0, 25], [125, 250, 100], [375, 250, 100]]


def test_a_file_changes_only_what_it_names_and_overrides_come_last(write):
    text = (
        "\ufeffkind: access\r\nterminals:\r\n  count: 4\r\n  cpu_w_per_hz3: 1e-27\r\nslot_s: 2\r\n"
    )
    scenario = load_scenario(write("mine.yaml", text), ["terminals.count=6"])
    assert (scenario.terminals.count, scenario.terminals.cpu_w_per_hz3) == (6, 1e-27)
    assert (scenario.slot_s, scenario.terminals.arrival_mb) == (2, 8.74)


def test_overrides_may_be_a_mapping_with_numpy_values():
    scenario = load_scenario("fleet", {"uavs.count": np.int64(7), "gbs": {"cpu_ghz": 5}})
    assert (scenario.uavs.count, scenario.gbs.cpu_ghz) == (7, 5)


def test_paths_in_a_file_start_from_that_file(write):
    write("site/no #1.csv", "x,y\n1,2\n")
    path = write("site/s.yaml", "kind: access\nterminals: {positions: 'no #1.csv'}\n")
    by_option = load_scenario("access", [f"terminals.positions={path.parent}/no #1.csv"])
    assert load_scenario(path) == by_option and by_option.terminals.count == 1


def test_built_in_sites_follow_the_square_and_stated_ones_stay():
    scenario = load_scenario("swarm", ["area_m=1000", "bs.position_m=[10, 20]"])
    assert scenario.gbs.positions_m == ((250, 250), (750, 250), (500, 750))
    assert (scenario.cloud.position_m, scenario.bs.position_m) == ((1500, 500), (10, 20))


def test_another_count_of_uavs_starts_on_an_even_grid():
    starts_m = derived.uav_starts_m(load_scenario("swarm", ["uavs.count=4"]), 0)
    assert starts_m[:, :2].tolist() == [[500, 500], [1500, 500], [500, 1500], [1500, 1500]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "kind: access\nterminals:\n  cuont: 3",
            "line 3: unknown key terminals.cuont.*terminals.count",
        ),
        ("kind: access\ngbs:\n  cpu_ghz: 3", "line 2: unknown key gbs"),
        ("kind: access\nslot_s: -1", "line 2: slot_s is -1"),
        ("kind: access\nslot_s: .nan", "slot_s is nan"),
        ("kind: access\nslot_s: true", "slot_s is True"),
        ("kind: access\nslot_s: 1,5", "slot_s is '1,5'"),
        ("kind: access\nslot_s: 1\nslot_s: 2", "line 3.*duplicate key"),
        ("kind: access\nbs.cpu_ghz: 1\nbs: {cpu_ghz: 2}", "bs.cpu_ghz is set twice"),
        ("kind: access\nterminals: 5", "terminals is a section"),
        ("kind: access\nterminals: {count: 10000000}", "terminals.count.*10000"),
        ("kind: access\nbs: {position_m: [1, 2, 3]}", r"bs.position_m is \[1, 2, 3\]"),
        ("kind: access\nuavs: {positions_m: [[900, 1]]}", "uavs.positions_m.*within 0 to area_m"),
        ("kind: access\nuavs: {count: 3, positions_m: [[9, 1]]}", "uavs.count is 3, but"),
        ("kind: swarm\nuavs: {positions_m: [[9, 1], [9, 2]]}", "separation_m"),
        ("kind: fleet\narea_m: 20", "too many"),
        ("kind: fleet\ntasks: {size_mb: [2, 1]}", "tasks.size_mb"),
        ("kind: access\nformat: 2", "upgrade"),
        ("kind: access\nslot_s: !!python/object/apply:os.getpid []", "slot_s"),
        ("area_m: 5", "kind must be one of"),
        ("", "kind must be one of"),
        pytest.param("#" * 2_000_000, "over the limit", id="huge"),
        pytest.param("[" * 5000, "not valid YAML", id="deep"),
    ],
)
def test_a_mistake_names_the_file_and_its_cause(write, text, message):
    with pytest.raises(UserError, match=f"(?s)bad.yaml.*{message}"):
        load_scenario(write("bad.yaml", text))
