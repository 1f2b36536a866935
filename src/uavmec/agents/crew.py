"""Which state machine a node's name stands for."""

from uavmec.agents.access_point import BaseStation, HoveringUav
from uavmec.agents.agent import Agent
from uavmec.agents.fleet_uav import FleetUav
from uavmec.agents.roster import BS, Run
from uavmec.agents.schedule import PHASES
from uavmec.agents.station import FleetStation, SwarmStation
from uavmec.agents.swarm_uav import SwarmUav
from uavmec.agents.terminal import Terminal
from uavmec.agents.worker import Worker
from uavmec.policy.actors import Policy
from uavmec.scenario.schema import FleetScenario, SwarmScenario


def make_worker(name: str, run: Run, boot_id: int, policy: Policy) -> Worker:
    scenario, kind = run.scenario, run.roster.kinds[name]
    if isinstance(scenario, FleetScenario):
        if kind == "uav":
            return FleetUav(name, run, boot_id, scenario, policy)
        return FleetStation(name, run, boot_id, scenario)
    if kind == "terminal":
        return Terminal(name, run, boot_id, scenario, policy)
    if kind == BS:
        return BaseStation(name, run, boot_id, scenario)
    if not isinstance(scenario, SwarmScenario):
        return HoveringUav(name, run, boot_id, scenario)
    if kind == "uav":
        return SwarmUav(name, run, boot_id, scenario, policy)
    return SwarmStation(name, run, boot_id, scenario)


def rehearse(spare: Agent) -> None:
    """Run a spare agent through a slot, so that no real slot waits for code to compile."""
    spare.advance(PHASES - 1)
