"""Which state machine a node's name stands for."""

from uavmec.agents.access_point import BaseStation, HoveringUav
from uavmec.agents.agent import Agent
from uavmec.agents.fleet_uav import FleetUav
from uavmec.agents.run import Run
from uavmec.agents.schedule import PHASES, start_s
from uavmec.agents.station import FleetStation, SwarmStation
from uavmec.agents.swarm_uav import SwarmUav
from uavmec.agents.terminal import Terminal
from uavmec.agents.worker import Worker
from uavmec.flight.autopilot import Autopilot
from uavmec.policy.actors import Policy
from uavmec.policy.bundle import Role
from uavmec.rollout.follower import Follower
from uavmec.rollout.host import Host
from uavmec.rollout.keeper import Keeper
from uavmec.rollout.keys import check_links
from uavmec.scenario.roster import BS
from uavmec.scenario.schema import FleetScenario, SwarmScenario


def make_worker(
    name: str,
    run: Run,
    boot_id: int,
    policy: Policy,
    host: Host,
    autopilot: Autopilot | None = None,
) -> Worker:
    """`policy` is what the node runs until the ground, or its own folder, says otherwise."""
    scenario, kind, own = run.scenario, run.roster.kinds[name], (name, run, boot_id)

    check_links(host.shelf, run.roster.links(name))

    def keeper(role: Role) -> Keeper:
        return Keeper(
            name, role, scenario, getattr(policy, role), host, start_s(1, scenario.slot_s)
        )

    if isinstance(scenario, FleetScenario):
        if kind == "uav":
            return FleetUav(*own, keeper("uav"), scenario, autopilot)
        return FleetStation(*own, Follower(host), scenario)
    if kind == "terminal":
        return Terminal(*own, keeper("terminal"), scenario)
    if kind == BS:
        return BaseStation(*own, Follower(host), scenario)
    if not isinstance(scenario, SwarmScenario):
        return HoveringUav(*own, Follower(host), scenario)
    if kind == "uav":
        return SwarmUav(*own, keeper("uav"), scenario, autopilot)
    return SwarmStation(*own, Follower(host), scenario)


def rehearse(spare: Agent) -> None:
    """Run a spare agent through a slot, so that no real slot waits for code to compile."""
    spare.advance(PHASES - 1)
