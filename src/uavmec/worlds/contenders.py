"""Any POLICY that the simulator can run, with the world that it runs in.

Beyond what nodes can run, that is a yardstick, a central actor or a user's class.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from uavmec.policy.actors import Actor, Policy
from uavmec.policy.baselines import REFERENCE, baseline
from uavmec.policy.custom import load_class_policy
from uavmec.policy.loading import YARDSTICKS, load_policy
from uavmec.scenario.schema import FleetScenario, Scenario
from uavmec.user_code import names_code
from uavmec.worlds.admission_search import searching_actor
from uavmec.worlds.base import World
from uavmec.worlds.evaluation import make_world
from uavmec.worlds.flight_plan import planning_actor

_STAY_AND_KEEP = Actor("local-only", lambda fields: np.zeros((len(fields), 3), np.int64))
_YARDSTICKS: dict[str, Callable[[Any, Policy], Policy]] = {
    "local-only": lambda world, rule: replace(rule, uav=rule.uav and _STAY_AND_KEEP),
    "search": lambda world, rule: replace(rule, terminal=searching_actor(world)),
    "dp-plan": lambda world, rule: replace(rule, uav=planning_actor(world)),
}


def prepare(name: str, scenario: Scenario) -> tuple[World, Policy]:
    if name == "local-only" and not isinstance(scenario, FleetScenario):
        # No score declines an admission, so the servers offer none.
        servers = {"uavs": scenario.uavs, "bs": scenario.bs}
        closed = {key: part.model_copy(update={"admissions": 0}) for key, part in servers.items()}
        scenario = scenario.model_copy(update=closed)
    world = make_world(scenario)
    if name in YARDSTICKS[scenario.kind]:
        return world, _YARDSTICKS[name](world, baseline(REFERENCE[scenario.kind], scenario))
    if names_code(name):
        return world, load_class_policy(name, scenario)
    return world, load_policy(name, scenario, central=True)
