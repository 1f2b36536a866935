import math

import pytest

from uavmec import load_scenario
from uavmec.agents.local import LocalSwarm
from uavmec.agents.overview import Lookout
from uavmec.agents.run import Run


def watched(kind, slots, *changes):
    swarm = LocalSwarm(Run(load_scenario(kind, changes), 0, slots), "shipped")
    swarm.ground.lookout = lookout = Lookout(swarm.run)
    summary = swarm.run_to_end()
    swarm.ground.stop_waiting()
    return lookout.about(), lookout.overviews, summary


@pytest.mark.parametrize("kind", ["access", "fleet", "swarm"])
def test_the_slots_figures_average_to_the_summary(kind):
    about, views, summary = watched(kind, 20)
    assert [one.slot for one in views] == list(range(20)) and any(one.link_to for one in views)
    for column, name in enumerate(about["figures"]):
        if name != "delay_s" or kind == "fleet":
            assert sum(one.figures[column] for one in views) / 20 == pytest.approx(summary[name])


def test_silent_nodes_are_shown_at_once_and_leave_a_gap_when_they_are_most():
    cut_off = [f"terminal_{number}" for number in range(10)]
    about, views, _ = watched("access", 30, f"outages=[{{nodes: {cut_off}, from_slot: 10}}]")
    assert set(views[12].health) == {"ok"} and math.isfinite(views[12].figures[0])
    silent = [
        name for name, one in zip(about["nodes"], views[13].health, strict=True) if one != "ok"
    ]
    assert silent == cut_off and all(map(math.isnan, views[13].figures)) and views[-1].slot == 29
