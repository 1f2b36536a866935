"""The servers behind the UAVs: ground stations and the cloud."""

from collections.abc import Iterator

import numpy as np

from uavmec.agents.messages import Message, Recall, Receipt, Request, Share, Work
from uavmec.agents.run import Run
from uavmec.agents.schedule import Phase
from uavmec.agents.worker import Worker
from uavmec.physics.queues import pro_rata_mb
from uavmec.physics.tasks import granted_shares
from uavmec.rollout.follower import Follower
from uavmec.scenario import derived
from uavmec.scenario.roster import CLOUD
from uavmec.scenario.schema import FleetScenario, SwarmScenario


class SwarmStation(Worker):
    """A GBS queues and serves like the BS. The cloud finishes at once."""

    reads = (Work, Receipt, Recall)

    def __init__(
        self, name: str, run: Run, boot_id: int, follower: Follower, scenario: SwarmScenario
    ) -> None:
        super().__init__(name, run, boot_id, follower, owners=scenario.terminals.count)
        self._capacity_mb = derived.capacity_mb(scenario, scenario.gbs.cpu_ghz)

    def act(self, phase: Phase) -> Iterator[Message]:
        if phase == Phase.ACK:
            self.serve(pro_rata_mb(self.queues.held_mb, self._capacity_mb))
            yield from self.take_in()[1]
            if self.name == CLOUD:
                _finish_all(self)
            yield from self.close_slot()


class FleetStation(Worker):
    """It shares out its band and CPU, and finishes each task within the step."""

    reads = (Request, Work, Recall)

    def __init__(
        self, name: str, run: Run, boot_id: int, follower: Follower, scenario: FleetScenario
    ) -> None:
        super().__init__(name, run, boot_id, follower, owners=scenario.uavs.count)
        self._fleet = derived.fleet(scenario)
        self._number = run.roster.stations.index(name)
        self._counts = scenario.uavs.count, len(scenario.gbs.positions_m)

    def act(self, phase: Phase) -> Iterator[Message]:
        if phase == Phase.GRANT:
            users = self.take_current(Request)
            shares = granted_shares(self._fleet, self._number, len(users), *self._counts)
            yield from (self.to(user, Share(*shares)) for user in users)
        elif phase == Phase.ACK:
            yield from self.take_in()[1]
            _finish_all(self)
            yield from self.close_slot()


def _finish_all(station: Worker) -> None:
    for owner in np.flatnonzero(held_mb := station.queues.held_mb).tolist():
        station.compute(owner, float(held_mb[owner]))
