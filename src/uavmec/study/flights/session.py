"""A swarm in one process, whose UAVs fly vehicles over MAVLink and whose time is theirs."""

from collections.abc import Callable, Sequence

from uavmec.agents.local import LocalSwarm
from uavmec.agents.run import Run
from uavmec.agents.schedule import PHASES, start_s
from uavmec.errors import RunError
from uavmec.flight.autopilot import State
from uavmec.flight.link import Link
from uavmec.policy.actors import Policy
from uavmec.rollout.host import Host


class Session:
    def __init__(
        self,
        run: Run,
        policy: Policy | str,
        links: Sequence[Link],
        wait: Callable[[], float],
        host: Host,
    ) -> None:
        """`wait` lets a moment pass, and returns the wall clock."""
        self.links, self._wait = links, wait
        autopilots = dict(zip(run.roster.uavs, links, strict=True))
        self.swarm = LocalSwarm(run, policy, autopilots=autopilots, host=host)
        self._epochs_s: list[float] = []

    def take_off(self, patience_s: float) -> None:
        """Slot 0 begins when all are on station. The patience is of the wall clock."""
        deadline_s = self._wait() + patience_s
        for name, link in zip(self.swarm.run.roster.uavs, self.links, strict=True):
            while (seen := link.sighting()).state != State.FLYING:
                if seen.state not in (State.WAITING, State.CLIMBING) or self._wait() > deadline_s:
                    raise RunError(f"{name} did not reach its station; it is {seen.doing}")
        self._epochs_s = [link.sighting().time_s for link in self.links]

    def fly(self, slots: int, until: Callable[[], object] = lambda: False) -> bool:
        """For at most so many slots. True if `until` ended it."""
        swarm = self.swarm
        for _ in range(slots):
            if until():
                return True
            for _ in range(PHASES):
                self._wait_for(start_s(swarm.tick, swarm.run.scenario.slot_s))
                swarm.run_ticks(1)
        return bool(until())

    def land(self, patience_s: float) -> bool:
        """True once all are disarmed on the ground. The patience is of their own clocks."""
        for link in self.links:
            link.land()
        deadline_s = self._time_s() + patience_s
        while not all(self.is_down(uav) for uav in range(len(self.links))):
            if self._time_s() > deadline_s:
                return False
            for link in self.links:  # one that was climbing takes the order later
                link.land()
            self._wait()
        return True

    def is_down(self, uav: int) -> bool:
        readings = self.links[uav].client.readings
        return readings.on_ground and not readings.armed

    def _time_s(self) -> float:
        """The slowest vehicle's, since slot 0."""
        pairs = zip(self.links, self._epochs_s, strict=True)
        return min(link.client.now_s - epoch_s for link, epoch_s in pairs)

    def _wait_for(self, time_s: float) -> None:
        while self._time_s() < time_s:
            self._wait()
