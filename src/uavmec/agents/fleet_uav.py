"""A `fleet` UAV: each slot it moves, then has one task computed."""

from collections import deque
from collections.abc import Iterator

from uavmec.agents.messages import (
    Ack,
    Arrivals,
    Beacon,
    Gains,
    Intent,
    Message,
    Recall,
    Request,
    Segment,
    Share,
)
from uavmec.agents.pilot import Pilot
from uavmec.agents.run import Run
from uavmec.agents.schedule import Phase
from uavmec.agents.worker import Worker
from uavmec.flight.autopilot import Autopilot
from uavmec.physics import tasks
from uavmec.physics.backhaul import NO_STATION, station_for
from uavmec.rollout.keeper import Keeper
from uavmec.scenario import derived
from uavmec.scenario.roster import number_of
from uavmec.scenario.schema import FleetScenario


class FleetUav(Worker):
    reads = (Gains, Arrivals, Beacon, Intent, Share, Ack, Recall)

    def __init__(
        self,
        name: str,
        run: Run,
        boot_id: int,
        keeper: Keeper,
        scenario: FleetScenario,
        autopilot: Autopilot | None,
    ) -> None:
        super().__init__(name, run, boot_id, keeper, owners=1)
        self.pilot = Pilot(self, scenario, keeper, autopilot)
        self._fleet = derived.fleet(scenario)
        self._battery_j = self._full_j = scenario.uavs.battery_j
        self._waiting: deque[tuple[float, float]] = deque()  # Mb and gigacycles
        self._task = (0.0, 0.0)
        self._flight = (0.0, 0.0)
        self._station = NO_STATION

    def act(self, phase: Phase) -> Iterator[Message]:
        if phase == Phase.BID:
            yield self._decide()
        elif phase == Phase.ADMIT:
            yield from self._fly()
        elif phase == Phase.SEND:
            yield from self.transfers.ship_again()
            yield from self._process()
        elif phase == Phase.CLOSE:
            self.report.battery_fraction = self._battery_j / self._full_j
            yield from self.close_slot()

    def _decide(self) -> Intent:
        pilot, terms = self.pilot, self.report.terms
        for arrivals in self.take(Arrivals):
            self._waiting.extend(zip(arrivals.task_mb, arrivals.task_gcycles, strict=True))
            for mb in arrivals.task_mb:
                self.queues.put(0, mb, [Segment(self.new_id(), 0.0, mb, mb, self.slot)])
                terms.arrived_mb += mb
        self._task = self._waiting.popleft() if self._waiting else (0.0, 0.0)
        pilot.listen()
        pilot.observe(self._battery_j, self._task)
        pilot.decide()
        shortened = tasks.plan_affordable_move(
            self._fleet,
            pilot.airspace,
            pilot.position_m,
            self._battery_j,
            pilot.action,
            pilot.intent,
        )
        terms.shortened_moves = float(shortened)
        return pilot.declare_intent()

    def _fly(self) -> Iterator[Message]:
        pilot = self.pilot
        delay_s, energy_j, self._battery_j = tasks.fly(
            self._fleet, pilot.airspace, pilot.position_m, pilot.settle_move(), self._battery_j
        )
        self._flight = delay_s, energy_j
        east_m, north_m, _ = pilot.position_m.tolist()
        station = station_for(
            pilot.backhaul, pilot.stations_m, int(pilot.action[2]), east_m, north_m
        )
        self._station = tasks.affordable_station(
            self._fleet, station, self._task[1], self._battery_j
        )
        yield pilot.beacon()
        if self._station != NO_STATION and self._task[0] > 0.0:
            yield self.to(self.run.roster.stations[self._station], Request())

    def _process(self) -> Iterator[Message]:
        pilot, terms, mb = self.pilot, self.report.terms, self._task[0]
        pilot.listen()
        name = self.run.roster.stations[self._station]
        share = self.take_current(Share).get(name)
        station = self._station if share else NO_STATION  # without a grant it computes alone
        shares = (share.band, share.cpu) if share else (1.0, 1.0)
        gain = float(pilot.gains[station])
        work = tasks.processing_cost(self._fleet, pilot.backhaul, self._task, station, gain, shares)
        done, terms.delay_s, terms.energy_j, missed = tasks.task_outcome(
            self._fleet, self._flight, work, self._battery_j
        )
        terms.missed_deadlines = float(missed)
        terms.task_cost = tasks.task_cost(self._fleet, terms.delay_s, terms.energy_j, missed)
        self._battery_j -= work[1] if done else 0.0
        segments = self.queues.draw_oldest(0, mb).segments
        if not done:
            self.drop(mb, segments)
        elif station == NO_STATION:
            self.finish(mb, segments)
        else:
            self.report.sent_to = [name]
            yield self.transfers.ship(name, number_of(self.name), mb, segments, [])
