"""The servers that terminals bid for: the base station and a hovering UAV."""

import math
from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from uavmec.agents.messages import (
    Admission,
    Bid,
    Grant,
    Holdings,
    LongestQueue,
    Message,
    Pressure,
    Recall,
    Receipt,
    Work,
)
from uavmec.agents.run import Run
from uavmec.agents.schedule import Phase
from uavmec.agents.worker import Worker
from uavmec.arrays import Floats, Ints
from uavmec.physics import admission
from uavmec.physics.observations import longest_queue
from uavmec.physics.queues import pro_rata_mb, total
from uavmec.physics.uplink import LOCAL_WEIGHT, solve_uplink
from uavmec.rollout.follower import Follower
from uavmec.scenario import derived
from uavmec.scenario.roster import ALL_TERMINALS, ALL_UAVS, BS, number_of
from uavmec.scenario.schema import EdgeScenario


class AccessPoint(Worker):
    def __init__(
        self, name: str, run: Run, boot_id: int, follower: Follower, scenario: EdgeScenario
    ) -> None:
        count = scenario.terminals.count
        super().__init__(name, run, boot_id, follower, owners=count)
        self.access = derived.access(scenario)
        self.bids = np.zeros(count, admission.BID)  # a silent terminal's Z keeps its last value
        self.heard = np.zeros(count, np.bool_)
        self.room = admission.make_room(count)
        self._weights = [0.0] * count
        self._least_weight = math.inf  # among those admitted
        self._job_bids: dict[int, Bid] = {}

    def hear_bids(self) -> None:
        self.heard[:], self._job_bids = False, {}
        for sender, bid in self.take_current(Bid).items():
            terminal = number_of(sender)
            self.heard[terminal], self._weights[terminal] = True, bid.weight
            self.bids[terminal] = tuple(getattr(bid, key) for key in admission.BID_FIELDS)
            if bid.job_mb:
                self._job_bids[terminal] = bid
            if bid.bound:  # a job that has been begun keeps its link
                self.bids["score"][terminal] = math.inf

    def grants(self, admitted: Ints, answer: Floats) -> Iterator[Message]:
        self._least_weight = min((self._weights[one] for one in admitted), default=math.inf)
        if self._job_bids:
            answer = self._for_whole_jobs(admitted, answer)
        for terminal, row in zip(admitted.tolist(), answer.tolist(), strict=True):
            yield self.to(self.run.roster.terminals[terminal], Grant(*row))

    def _for_whole_jobs(self, admitted: Ints, answer: Floats) -> Floats:
        """Where the optimum would send most of a job, it is found again with none of it local."""
        at_uav = self.name != BS
        problem = admission.uplink_problem(
            self.access, self.bids, admitted, self.queues.held_mb, at_uav, self.room
        )
        for row, (local_mb, sent_mb, *_) in enumerate(answer.tolist()):
            bid = self._job_bids.get(int(admitted[row]))
            if bid and sent_mb < bid.job_mb and (bid.bound or sent_mb > local_mb):
                problem[row, LOCAL_WEIGHT] = 0.0
        uplink = self.access.uav_uplink if at_uav else self.access.bs_uplink
        return solve_uplink(uplink, problem, self.room.answer)

    def holdings(self, admitting: bool) -> Holdings:
        owners = np.flatnonzero(self.queues.held_mb)
        held_mb = self.queues.held_mb[owners].tolist()
        return self.to(
            ALL_TERMINALS, Holdings(admitting, owners.tolist(), held_mb, self._least_weight)
        )


class BaseStation(AccessPoint):
    reads = (Bid, Admission, Work, Receipt, Recall)

    def act(self, phase: Phase) -> Iterator[Message]:
        if phase == Phase.GRANT:
            yield from self._admit()
        elif phase == Phase.ACK:
            self.serve(pro_rata_mb(self.queues.held_mb, self.access.bs_capacity_mb))
            yield from self.take_in()[1]
            yield self.holdings(admitting=True)
            yield from self.close_slot()

    def _admit(self) -> Iterator[Message]:
        self.hear_bids()
        at_uav = np.zeros_like(self.heard)
        for message in self.take_current(Admission).values():
            at_uav[message.terminals] = True
        known, doubled = (self.bids, self.heard, at_uav, self.queues.held_mb), np.zeros(len(at_uav))
        admitted, answer = admission.grant_at_bs(
            self.access, *known, self.run.episode, self.slot, self.room, doubled
        )
        self.report.terms.violations = total(doubled)
        yield from self.grants(admitted, answer)
        if self.run.scenario.kind == "swarm":
            yield self.to(ALL_UAVS, LongestQueue(*longest_queue(self.bids, self.heard)))


class HoveringUav(AccessPoint):
    reads: ClassVar[tuple[type[Message], ...]] = (Bid, Pressure, Work, Receipt, Recall)

    def __init__(
        self, name: str, run: Run, boot_id: int, follower: Follower, scenario: EdgeScenario
    ) -> None:
        super().__init__(name, run, boot_id, follower, scenario)
        self.position_m = derived.radios_m(scenario)[1 + number_of(name)]
        self._served_mb = np.zeros(len(self.bids))

    @property
    def admitting(self) -> bool:
        return True

    def act(self, phase: Phase) -> Iterator[Message]:
        if phase == Phase.SENSE and self.slot == 0:
            yield from self.announce()
        elif phase == Phase.ADMIT:
            yield from self._admit()
        elif phase == Phase.SEND:
            held_mb, budget_mb = self.queues.held_mb, np.empty(len(self.bids))
            admission.serve_at_uav(self.access, self.bids, held_mb, self.room, budget_mb)
            self._served_mb = self.serve(budget_mb)
        elif phase == Phase.ACK:
            received_mb, acks = self.take_in()
            energy_j = admission.uav_energy_j(self.access, self._served_mb, received_mb)
            self.report.terms.energy_j += total(energy_j)
            self.fly()
            yield from (*acks, *self.announce())
        elif phase == Phase.CLOSE:
            self.report.position_m = self.report.position_m or self.position_m.tolist()
            yield from self.close_slot()

    def fly(self) -> None:
        """It stays where it is."""

    def announce(self) -> Iterator[Message]:
        yield self.holdings(self.admitting)

    def _admit(self) -> Iterator[Message]:
        self.hear_bids()
        self.heard &= self.admitting
        for sender, pressure in self.take_current(Pressure).items():
            self.bids["virtual_uav_mb"][number_of(sender)] = pressure.virtual_uav_mb
        known = self.bids, self.heard, self.queues.held_mb
        admitted, answer = admission.grant_at_uav(
            self.access, *known, self.run.episode, self.slot, self.room
        )
        yield self.to(BS, Admission(admitted.tolist()))
        yield from self.grants(admitted, answer)
