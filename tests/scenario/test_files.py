import csv
import logging

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from support import ROOT

from uavmec import UserError, load_scenario
from uavmec.flight.frames import Frame
from uavmec.scenario.placement import place
from uavmec.scenario.table import TIME, Table
from uavmec.worlds.demand import Demand, episode_keys

TRACK = "time_s,x,y\n0,10.5,20\n2,14.5,20\n6,14.5,60.25\n"


def demand_of(overrides, kind="access", episodes=1):
    scenario = load_scenario(kind, {f"terminals.{key}": value for key, value in overrides.items()})
    demand = Demand(scenario)
    demand.reset(episode_keys(0, range(episodes)))
    return demand


def places(demand, slots=1):
    return np.array([demand.positions_m(slot)[0, :, :2].copy() for slot in range(slots)])


def tasks(demand, slots):
    """(slot, terminal, Mb) of each task."""
    found = []
    for slot in range(slots):
        counts, task_mb = demand.tasks(slot)
        terminals = np.repeat(np.arange(counts.size), counts[0])
        found += [(slot, *task) for task in zip(terminals.tolist(), task_mb.tolist(), strict=True)]
    return found


def test_metres_in_the_square_are_used_as_they_are(write):
    path = write("p.csv", "x,y\n10,20\n300.5,40\n")
    assert places(demand_of({"positions": path})).tolist() == [[[10, 20], [300.5, 40]]]


def test_each_episode_draws_its_terminals_from_a_longer_file(write):
    path = write("p.csv", "x,y\n" + "".join(f"{row},7\n" for row in range(40)))
    easts = demand_of({"positions": path}, episodes=2000).positions_m(0)[..., 0].astype(int)
    assert easts.shape[1] == 10 and (np.diff(easts) > 0).all()
    assert np.bincount(easts.ravel()) / 2000 == pytest.approx([0.25] * 40, abs=0.04)


@pytest.mark.parametrize(
    ("rows", "side_m", "expected"),
    [
        ("100,50\n795,60", 800, [[100, 50], [795, 60]]),
        ("500100,4000000\n500300,4000100", 500, [[150, 200], [350, 300]]),
        ("-400,0\n400,0", 800, [[0, 400], [800, 400]]),
    ],
)
def test_the_square_grows_and_places_shift_but_distances_stay(
    write, caplog, monkeypatch, rows, side_m, expected
):
    caplog.set_level(logging.INFO, "uavmec")
    monkeypatch.setattr(logging.getLogger("uavmec"), "propagate", True)  # ROS's launch turns it off
    path = write("p.csv", f"x,y\n{rows}\n")
    assert load_scenario("access", [f"terminals.positions={path}"]).area_m == side_m
    assert places(demand_of({"positions": path}))[0].tolist() == expected
    assert "p.csv" in caplog.text


@pytest.mark.parametrize("longitudes", [(144.96, 144.97), (179.995, -179.995)])
def test_degrees_become_metres(write, longitudes):
    west, east = longitudes
    path = write("p.csv", f"lat,lng\n-37.81,{west}\n-37.81,{east}\n-37.80,{west}\n")
    origin, eastern, northern = places(demand_of({"positions": path}))[0]
    assert eastern - origin == pytest.approx([880.6, 0], abs=0.3)  # WGS 84 at this latitude
    assert northern - origin == pytest.approx([0, 1109.9], abs=0.3)


def test_a_track_is_followed_between_its_points_and_held_at_its_end(write):
    path_m = places(demand_of({"tracks": write("t.csv", TRACK)}), 9)[:, 0]
    assert path_m[[0, 1, 4, 8]].tolist() == [[10.5, 20], [12.5, 20], [14.5, 40.125], [14.5, 60.25]]


def test_tracks_about_their_own_origins_are_set_down_apart_and_whole(write):
    for name, start in (("a", "2020-01-01 00:00"), ("b", "2021-05-05 10:30")):
        folder = write(
            f"t/{name}.csv", f"timestamp,x,y\n{start}:00,-200,0\n{start}:04,200,40\n"
        ).parent
    path_m = places(demand_of({"tracks": folder}), 5)
    assert np.diff(path_m, axis=0) == pytest.approx(np.tile([100.0, 10.0], (4, 2, 1)))
    assert path_m.min() >= 0 and path_m.max() <= 500 and pdist(path_m[0]).min() > 1
    anchored = demand_of({"tracks": folder, "positions": write("p.csv", "x,y\n250,100\n260,400\n")})
    assert places(anchored)[0].tolist() == [[50, 100], [60, 400]]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TRACK.replace("\n", "\r\n"),
        TRACK.replace(",", ";").replace(".", ","),
        TRACK.replace(",", "\t"),
        "Walk of 3 May\n\n Time (s) , X [m] ,Y,note\n0,10.5,20,\n\n,,,\n"
        '6,14.5,60.25,"a, b"\n2,14.5,20',
        'y,x,t\n20,"10,5",0\n20,"14,5",2\n"60,25","14,5",6\n',
        "time,x,y\n1700000000,10.5,20\n1700000002,14.5,20\n1700000006,14.5,60.25\n",
        "time,x,y\n2024-01-01T23:59:59Z,10.5,20\n2024-01-02T01:00:01+01:00,14.5,20\n"
        "2024-01-02 00:00:05.000000000Z,14.5,60.25\n",
        "time_s,x,y,straße\n0,10.5,20,é\n2,14.5,20,\n6,14.5,60.25,\n".encode("cp1252"),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(write, text):
    clean = places(demand_of({"tracks": write("clean.csv", TRACK)}), 8)
    assert places(demand_of({"tracks": write("saved.csv", text)}), 8).tolist() == clean.tolist()


def test_rows_without_a_terminal_are_dealt_out_in_time_order(write):
    path = write("a.csv", "time_s,size_mb\n2.5,4\n0,1\n0.999,2\n1,3\n")
    dealt = [(0, 0, 1), (0, 1, 2), (1, 2, 3), (2, 0, 4)]
    assert tasks(demand_of({"arrivals": path, "count": 3}), 9) == dealt
    repeating = demand_of({"arrivals": path, "count": 3, "arrivals_repeat": True})
    assert tasks(repeating, 6) == dealt + [(slot + 3, *rest) for slot, *rest in dealt]


def test_a_size_column_and_its_scale_are_named_in_the_scenario(write):
    path = write(
        "a.csv", "TIMESTAMP,Tokens\n2023-11-16 18:15:46.68,300\n2023-11-16 18:15:48.67,500\n"
    )
    assert tasks(demand_of({"arrivals": path}), 3) == [(0, 0, 1), (1, 1, 1)]
    sized = {"arrivals": path, "arrivals_size_column": "tokens", "arrivals_mb_per_unit": 0.01}
    assert tasks(demand_of(sized), 3) == [(0, 0, 3), (1, 1, 5)]


@pytest.mark.parametrize(
    ("labels", "numbers"),
    [
        ("7 2", [7, 2]),
        ("terminal_3 terminal_1", [3, 1]),
        ("d10 d9", [1, 0]),
        ("caf\u00e9 cafe\u0301", [0, 0]),
    ],
)
def test_a_terminal_column_picks_the_terminal(write, labels, numbers):
    first, second = labels.split()
    path = write("a.csv", f"t,terminal\n0,{first}\n1,{second}\n")
    assert [task[1] for task in tasks(demand_of({"arrivals": path}), 2)] == numbers


def test_names_join_arrivals_to_places(write):
    files = {"positions": write("p.csv", "terminal,x,y\nzoo,1,1\nark,2,2\n")}
    files["arrivals"] = write("a.csv", "t,terminal\n0,ark\n")
    assert tasks(demand_of(files), 1) == [(0, 1, 1)]


@pytest.mark.parametrize(
    ("key", "text", "more", "message"),
    [
        ("positions", "a,b\n1,2", {}, "no header with x and y"),
        ("positions", "x,y\n", {}, "no rows"),
        ("positions", "x,z\n1,2", {}, "no column y"),
        ("positions", "x,X,y\n1,2,3", {}, "mean the same"),
        ("positions", "x,y\n1,2\n\n3,", {}, "line 4: y is empty"),
        ("positions", "x,y\n1,nan", {}, "line 2: y is 'nan'"),
        ("positions", "x,y\n1,5,2,5", {}, "line 2: 4 cells"),
        ("positions", "x;y\n1.234;2", {}, "thousands or decimals"),
        ("positions", "x;y\n1,5;2\n1.5;2", {}, "one decimal mark"),
        ("positions", 'x,y,note\n1,2,"open\n3,4,b\n', {}, "line 2: a quote"),
        ("positions", "lat,lon\n144.9,-37.8", {}, "lat is '144.9'"),
        ("positions", "lat,lon\n-37.8,144.9\n0,0", {}, "stray row"),
        ("positions", "x,y\n1,2", {"count": 2}, "has only 1"),
        ("tracks", "t,x,y\n0,1,1\n0,2,2", {}, "line 3.*terminal column"),
        ("tracks", "t,x,y\n01/02/2024,1,1", {}, "line 2.*date and time"),
        ("arrivals", "t\n1700000000000", {}, "finer unit"),
        ("arrivals", "t,size (MB)\n0,1", {}, "8 for megabytes"),
        ("arrivals", "t,terminal\n0,gate\n1,Gate.", {}, "line 3.*'gate'"),
        ("arrivals", "t,mb\n0,-1", {}, "mb is '-1'"),
        ("arrivals", "t,bytes\n0,1", {"arrivals_size_column": "bytes"}, "arrivals_mb_per_unit"),
        ("arrivals", "t,terminal\n0,a\n0,b", {"count": 1}, "names 2 terminals"),
    ],
)
def test_an_unclear_file_is_refused_with_its_cause(write, key, text, more, message):
    with pytest.raises(UserError, match=message) as error:
        demand_of({key: write("bad.csv", text), **more})
    assert "bad.csv" in str(error.value)


@pytest.mark.parametrize(
    ("stated", "message"), [("area_m=500", "needs 900"), ("bs.position_m=[0, 0]", "bs.position_m")]
)
def test_fitting_never_overrules_what_the_user_stated(write, stated, message):
    path = write("p.csv", "x,y\n-450,0\n450,0\n")
    with pytest.raises(UserError, match=message):
        load_scenario("access", [f"terminals.positions={path}", stated])


def test_the_shipped_example_reads_all_its_rows():
    folder = ROOT / "sim" / "examples"
    demand = Demand(load_scenario(folder / "campus.yaml"))
    demand.reset(episode_keys(0, [0]))
    rows = list(csv.DictReader((folder / "campus_arrivals.csv").read_text().splitlines()))
    assert sum(task[2] for task in tasks(demand, 10)) == sum(float(row["size_mb"]) for row in rows)


def test_degrees_keep_their_place_beside_a_stated_origin(write):
    frame, places_m = Frame(47.0, 8.0, 400.0), np.array([[120.0, 40.0, 0.0], [2500.0, 900.0, 0.0]])
    rows = ("{:.9f},{:.9f}".format(*frame.geodetic(one)) for one in places_m)
    changes = {"terminals.positions": write("p.csv", "\n".join(["lat,lon", *rows]))}
    scenario = load_scenario("swarm", changes | {"origin": frame._asdict()})
    assert place(scenario).positions.points_m == pytest.approx(places_m[:, :2], abs=0.01)
    assert 2500 <= scenario.area_m <= 2510
    with pytest.raises(UserError, match="south or west of origin"):
        load_scenario("swarm", changes | {"origin": frame._replace(latitude_deg=47.1)._asdict()})


def test_a_spreadsheets_serial_dates_are_not_taken_for_seconds(write):
    rows = "\n45352.416667\n45352.416678\n"
    with pytest.raises(UserError, match=r"line 2: time is .*; that may be a spreadsheet"):
        Table(write("a.csv", f"time{rows}"), TIME, "").times_us(0)
    assert Table(write("a.csv", f"Time (s){rows}"), TIME, "").times_us(0)[0][0] == 45_352_416_667
