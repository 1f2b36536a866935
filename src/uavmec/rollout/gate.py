"""The first stage: a candidate against the stable version, in the simulator."""

from dataclasses import replace
from functools import partial

from uavmec.policy.actors import Actor, Policy
from uavmec.policy.bundle import Role
from uavmec.rollout.watchdog import Tripped, checked
from uavmec.scenario.schema import FleetScenario, Scenario
from uavmec.worlds.evaluation import evaluate, make_world

_FIRST_EPISODE = 2**42  # far from those of training and of `simulate`
_AGENT_EPISODES = 1_000
_LEAST_EPISODES = 4


def objection(
    scenario: Scenario, stable: Policy, role: Role, candidate: Actor, tolerance: float
) -> str:
    """Why the candidate must not go on, or nothing."""
    agents = (scenario.uavs if isinstance(scenario, FleetScenario) else scenario.terminals).count
    count = max(_AGENT_EPISODES // agents, _LEAST_EPISODES)
    episodes, world = range(_FIRST_EPISODE, _FIRST_EPISODE + count), make_world(scenario)
    watched = replace(stable, **{role: replace(candidate, act=partial(checked, candidate))})
    try:
        cost, stable_cost = (
            evaluate(world, policy, 0, episodes, scenario.episode_slots, delays=False)["cost"]
            for policy in (watched, stable)
        )
    except Tripped as tripped:
        return f"in the simulator {tripped}"
    if not cost <= (1.0 + tolerance) * stable_cost:
        return f"in the simulator it costs {cost:.4g}, and the stable version {stable_cost:.4g}"
    return ""
