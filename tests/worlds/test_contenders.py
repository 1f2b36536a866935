import itertools

import numpy as np
import pytest
from support import simulate

from uavmec import UserError, allocate_uplink, load_scenario
from uavmec.policy.loading import load_policy
from uavmec.scenario import derived
from uavmec.worlds.contenders import prepare
from uavmec.worlds.evaluation import play_slot
from uavmec.worlds.flight_plan import costs_to_go


def objective(world, fields, to_uavs, to_bs):
    """Drift-plus-penalty of one slot's admissions, from the public solver alone."""
    link, total = world.access.uav_uplink._asdict(), 0.0
    uav_gain, bs_gain, backlog, at_uav, z_local, z_uav, at_bs = fields.T[:7]
    worth = backlog + z_local + 1.2
    alone = [[i] for i in set(range(len(fields))) - {*to_bs, *itertools.chain(*to_uavs)}]
    groups = [(one, uav_gain, worth - at_uav - z_uav - 0.12) for one in to_uavs]
    groups += [(to_bs, bs_gain, worth - at_bs), *((one, bs_gain, 0 * worth) for one in alone)]
    for members, gain, weight in groups:
        if members := list(members):
            snr = gain[members] / world.access.link.noise_w_per_mhz
            given = {"local_weight": worth[members], "offload_weight": weight[members]}
            best = allocate_uplink(backlog_mb=backlog[members], snr_per_w_mhz=snr, **given, **link)
            energy_j = best.power_w + 0.01 * best.local_mb**3
            total += (
                worth[members] * best.local_mb + weight[members] * best.offload_mb - 120 * energy_j
            ).sum()
    return total


@pytest.mark.parametrize(
    "changes", [[], ["uavs.admissions=1", "bs.admissions=3"], ["uavs.count=3"]]
)
def test_search_finds_the_best_of_all_admissions(changes):
    scenario = load_scenario("access", ["terminals.count=7", *changes])
    world, policy = prepare("search", scenario)
    world.reset(1, range(3))
    for _ in range(4):
        play_slot(world, policy)
    chosen = policy.score(world.terminal_fields)
    for fields, serving, scores in zip(
        world.terminal_fields, world.state.terminals["serving"], chosen, strict=True
    ):
        cells = [np.flatnonzero(serving == uav) for uav in range(scenario.uavs.count)]
        ways = [
            itertools.combinations(cell, min(scenario.uavs.admissions, len(cell))) for cell in cells
        ]
        found = []
        for to_uavs in itertools.product(*ways):
            rest = set(range(7)).difference(*to_uavs)
            for to_bs in itertools.combinations(rest, min(scenario.bs.admissions, len(rest))):
                found.append(objective(world, fields, to_uavs, to_bs))
        picked = [cell[scores[cell, 0] == 1] for cell in cells], np.flatnonzero(scores[:, 1])
        assert objective(world, fields, *picked) == pytest.approx(max(found), rel=1e-9)


@pytest.mark.parametrize(
    "changes",
    [["terminals.count=60", "uavs.count=12"], ["uavs.admissions=30"], ["bs.admissions=0"]],
)
def test_search_holds_its_own_where_it_shortlists_or_has_no_choice(changes):
    scenario = load_scenario("access", changes)
    found, rule = (simulate(scenario, name, 2, 40)["cost"] for name in ("search", "max-weight"))
    assert found < 1.02 * rule


@pytest.mark.parametrize("kind", ["access", "swarm"])
def test_local_only_sends_nothing(kind):
    figures = simulate(load_scenario(kind), "local-only", 2, 30)
    assert figures["throughput_mb"] == pytest.approx(figures["completed_mb"])
    terminals = load_scenario(kind).terminals.count
    assert 0.9 * 3 * terminals < figures["throughput_mb"] <= 3 * terminals


def test_the_flight_plan_meets_the_models_figure_and_leads_the_rules():
    scenario = load_scenario("fleet")
    model = derived.fleet(scenario), derived.airspace(scenario), derived.backhaul(scenario)
    promised = costs_to_go(*model, derived.stations_m(scenario), 51)[50].mean() / 50
    assert promised == pytest.approx(0.104, rel=0.04)
    runs = [simulate(scenario, name, 60) for name in ("dp-plan", "swa", "fupc", "local-only")]
    costs = [run["cost"] for run in runs]
    assert costs[0] == pytest.approx(promised, rel=0.05) and runs[0]["shortened_moves"] == 0
    assert all(better < 0.95 * worse for better, worse in itertools.pairwise(costs))
    assert costs[3] == pytest.approx(0.5 * 2 / 10 + 0.5 * 250 / 1000, rel=0.01)


def test_swa_makes_one_move_into_reach_and_none_from_afar():
    scenario = load_scenario("fleet", {"uavs.positions_m": [[370, 250], [0, 1000]]})
    world, policy = prepare("swa", scenario)
    world.reset(0, [0])
    for _ in range(5):
        play_slot(world, policy)
    assert world.state.positions_m[0, :, :2] == pytest.approx(np.array([[346, 250], [0, 1000]]))


def test_nodes_are_refused_what_only_the_simulator_can_run():
    for name in ("search", "local-only", "mine.py:Mine"):
        with pytest.raises(UserError, match="simulator only"):
            load_policy(name, load_scenario("access"))


CLASSES = """
import numpy as np

class Longest:
    def __init__(self, scenario): pass
    def score(self, fields):
        scores = np.column_stack([fields["backlog_mb"]] * 2)
        fields["backlog_mb"][:] = 0
        return scores

class Still(Longest):
    def steer(self, fields): return [[0, 0, 0]] * len(fields["east_m"])

class Flat(Longest):
    def score(self, fields): return fields["backlog_mb"]

class Blank(Longest):
    def score(self, fields): return np.nan * super().score(fields)

class Far(Longest):
    def steer(self, fields): return [[0, 7, 0]] * len(fields["east_m"])

class Bare: pass
"""


@pytest.mark.parametrize(
    ("kind", "name", "rule"),
    [
        ("access", "Longest", "longest-queue"),
        ("swarm", "Longest", "longest-queue"),
        ("fleet", "Still", "local-only"),
    ],
)
def test_a_users_class_equals_the_rule_that_it_spells_out(write, kind, name, rule):
    path, scenario = write("my rules.py", CLASSES), load_scenario(kind)
    found, expected = (simulate(scenario, one, 2, 20)["cost"] for one in (f"{path}:{name}", rule))
    assert found == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("kind", "name", "message"),
    [
        ("access", "{}:Flat", r"gave the shape \(10,\); it must give \(10, 2\)"),
        ("access", "{}:Blank", "gave NaN"),
        ("fleet", "{}:Far", r"below \(12, 7, 4\)"),
        ("fleet", "{}:Longest", "needs a method steer"),
        ("access", "{}:Bare", r"needs the method __init__\(self, scenario\)"),
        ("access", "{}:Missing", "has no class Missing"),
        ("access", "{}.py:Longest", "there is no"),
        ("access", "no.such_module:Longest", "there is no no.such_module"),
    ],
)
def test_a_users_mistake_is_named(write, kind, name, message):
    with pytest.raises(UserError, match=message):
        simulate(load_scenario(kind), name.format(write("rules.py", CLASSES)), 1, 2)
