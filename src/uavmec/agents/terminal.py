"""A terminal: it owns its queue, its virtual queues and its actor."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from uavmec.agents.jobs.desk import Desk
from uavmec.agents.jobs.job import BYTES_PER_MB
from uavmec.agents.messages import (
    Ack,
    Answer,
    Arrivals,
    Bid,
    Custody,
    Gains,
    Grant,
    Holdings,
    Message,
    Pressure,
    Recall,
    Segment,
    Work,
)
from uavmec.agents.run import Run
from uavmec.agents.schedule import Phase
from uavmec.agents.worker import Worker
from uavmec.physics import layout, queues
from uavmec.physics.terminal import NO_UAV, follow_grants, local_weight, observe_terminal
from uavmec.physics.uplink import POWER_W, local_mb
from uavmec.rollout.keeper import Keeper
from uavmec.scenario import derived
from uavmec.scenario.roster import BS, number_of
from uavmec.scenario.schema import EdgeScenario

GONE_AFTER_SLOTS = 2  # a UAV that has been silent for longer is no longer bid for
_FAR_WEAKER = 30.0  # times


class Terminal(Worker):
    reads = (Gains, Arrivals, Holdings, Grant, Ack, Answer, Custody, Recall)

    def __init__(
        self, name: str, run: Run, boot_id: int, keeper: Keeper, scenario: EdgeScenario
    ) -> None:
        super().__init__(name, run, boot_id, keeper, owners=1)
        self.keeper = keeper
        self.jobs = self.desk = Desk(self)
        self.queues.has_choice = True
        self._number = self.first_owner = number_of(name)
        self._access = derived.access(scenario)
        self._radios = run.roster.radios
        self._virtual_local_mb = self._virtual_uav_mb = 0.0
        self._history_mb = np.zeros(queues.history_slots(self._access))
        self._position_m = [0.0, 0.0, 0.0]
        self._serving = NO_UAV
        self._weights = [0.0, 0.0]  # max-weight's, towards the BS and the UAV
        self._granted_slot = -1
        self._orphaned = False
        # The last word on each radio.
        self._least_weights = [0.0] * len(self._radios)
        self._gains = np.zeros(len(self._radios))
        self._held_mb = np.zeros(len(self._radios))
        self._admitting = [False] * len(self._radios)
        self._heard_slot = [-1] * len(self._radios)

    @property
    def _backlog_mb(self) -> float:
        return float(self.queues.held_mb.item(0))

    def act(self, phase: Phase) -> Iterator[Message]:
        if phase == Phase.BID:
            yield from self._bid()
        elif phase == Phase.SEND:
            yield from self.transfers.ship_again()
            yield from self._work()
        elif phase == Phase.CLOSE:
            self._update_queues()
            self.keeper.watch_queue(self.slot, self._backlog_mb, self._passed_over)
            yield from self.close_slot()

    def _bid(self) -> Iterator[Message]:
        for reading in self.take(Gains):
            self._gains[:], self._position_m = reading.gains, reading.position_m
        self._read_holdings()
        self._orphaned |= self._has_lost_its_uav()
        job = self.queues.next_to_send(0)
        bound_to = job.place if job else ""
        admitting = self._open_radios(bound_to)
        queue_mb = self._backlog_mb, self._virtual_local_mb, self._virtual_uav_mb
        fields = np.empty(len(layout.TERMINAL_FIELDS))
        links = self._gains, self._held_mb, np.array(admitting[1:], np.bool_)
        self._serving = observe_terminal(
            self._access, self.slot, queue_mb, self._history_mb, *links, fields
        )
        uav_score, bs_score = self.report.action = self.keeper.decide(self.slot, fields).tolist()
        seen, gains = fields.tolist(), self._gains.tolist()
        self.report.observation, self.report.position_m = seen, self._position_m
        self.report.policy_version, self.report.gains = self.keeper.version, gains
        self._weights = [seen[layout.BS_WEIGHT], seen[layout.UAV_WEIGHT]]

        east_m, north_m, _ = self._position_m
        for radio, (name, held_mb) in enumerate(
            zip(self._radios, self._held_mb.tolist(), strict=True)
        ):
            if radio in (0, 1 + self._serving):
                score, gain = uav_score if radio else bs_score, gains[radio]
                score = math.inf if self._orphaned else score  # so that it is served at once
                bid = Bid(score, gain, *queue_mb, east_m, north_m, self._weights[radio > 0])
                if job and bound_to in ("", name):
                    bid.job_mb, bid.bound = job.left_bytes / BYTES_PER_MB, bool(bound_to)
                yield self.to(name, bid)
            elif held_mb > 0.0:
                yield self.to(name, Pressure(self._virtual_uav_mb))

    def _has_lost_its_uav(self) -> bool:
        """It has fallen silent, and nobody has granted this terminal anything since."""
        heard_slot = self._heard_slot[1 + self._serving]
        gone = self._serving != NO_UAV and heard_slot < self.slot - GONE_AFTER_SLOTS
        return bool(gone and self._granted_slot <= heard_slot)

    def _open_radios(self, bound_to: str) -> list[bool]:
        """Those that it may bid for. While a job is partly sent, it keeps to that link."""
        since_slot, apart = self.slot - GONE_AFTER_SLOTS, self.clocks.apart_s
        radios = zip(self._radios, self._admitting, self._heard_slot, strict=True)
        admitting = [
            said and slot >= since_slot and name not in apart for name, said, slot in radios
        ]
        if bound_to and admitting[self._radios.index(bound_to)]:
            return [name == bound_to for name in self._radios]
        return admitting

    def _work(self) -> Iterator[Message]:
        received = self.take_current(Grant)
        links = (BS, self._radios[1 + self._serving] if self._serving != NO_UAV else "")
        granted, grants = (BS in received, links[1] in received), np.zeros((2, 4))
        if any(granted):
            self._granted_slot, self._orphaned = self.slot, False
        for row, name in enumerate(links):
            if grant := received.get(name):
                grants[row] = grant.local_mb, grant.offload_mb, grant.power_w, grant.share
        backlog_mb, terms = self._backlog_mb, self.report.terms
        computed_mb, *sent_mb, terms.energy_j = map(
            float, follow_grants(self._access, backlog_mb, self._virtual_local_mb, granted, grants)
        )
        repaid_mb = [*map(self.transfers.repay, links, sent_mb)]
        if self.queues.has_jobs or any(repaid_mb):
            airtime_s = self._access.slot_s / max(sum(granted), 1)
            joules = (airtime_s * grants[:, POWER_W]).tolist()
            computed_mb, sent, terms.energy_j = self._work_as_fits(
                links, sent_mb, repaid_mb, joules
            )
        else:
            self.compute(0, computed_mb)
            sent = [self.send(name, 0, mb) for name, mb in zip(links, sent_mb, strict=True) if mb]
        offloaded_mb = sum(work.mb for work in sent if work)
        terms.throughput_mb = computed_mb + offloaded_mb
        terms.estimated_delay_s = queues.estimated_terminal_delay_s(
            backlog_mb, computed_mb, float(offloaded_mb), self._access.slot_s
        )
        yield from filter(None, sent)

    def _work_as_fits(
        self,
        links: Sequence[str],
        granted_mb: Sequence[float],
        repaid_mb: Sequence[float],
        granted_j: Sequence[float],
    ) -> tuple[float, list[Work | None], float]:
        """The links take what jobs and repeats allow. It computes on the rest as it would alone."""
        uplink, sent, energy_j = self._access.uav_uplink, [], 0.0
        weight = local_weight(self._access, self._backlog_mb, self._virtual_local_mb)
        alone_mb = local_mb(uplink, self._backlog_mb, weight)
        for name, mb, used_mb, joules in zip(links, granted_mb, repaid_mb, granted_j, strict=True):
            if mb > 0.0:
                sent.append(work := self.send(name, 0, mb - used_mb, mb - used_mb > alone_mb))
                energy_j += joules * (used_mb + (work.mb if work else 0.0)) / mb
        computed_mb = self.compute(0, min(alone_mb, self._backlog_mb))
        return computed_mb, sent, energy_j + uplink.cpu_j_per_mb3 * computed_mb**3

    def _update_queues(self) -> None:
        access, terms = self._access, self.report.terms
        if overdue_mb := queues.overdue_mb(access, self._backlog_mb, self._history_mb, self.slot):
            overdue = self.queues.draw_oldest(0, overdue_mb)
            self.drop(overdue.mb, overdue.segments)
            self.desk.note_overdue(overdue.cuts)
        task_mb = [mb for arrivals in self.take(Arrivals) for mb in arrivals.task_mb if mb > 0.0]
        terms.arrived_mb = float(queues.total(np.array(task_mb, np.float64)))
        tasks = [Segment(self.new_id(), 0.0, mb, mb, self.slot) for mb in task_mb]
        self.queues.put(0, terms.arrived_mb, tasks)
        if self.desk.is_busy:
            self.desk.join()
        self._history_mb[self.slot % len(self._history_mb)] = terms.arrived_mb

        self._read_holdings()
        at_uavs_mb = float(queues.total(self._held_mb[1:]))
        self._virtual_uav_mb = queues.virtual_backlog_mb(access, self._virtual_uav_mb, at_uavs_mb)
        self._virtual_local_mb = queues.virtual_backlog_mb(
            access, self._virtual_local_mb, self._backlog_mb
        )

    def _passed_over(self) -> bool:
        """A link that could have kept up with its arrivals went to a far weaker claim."""
        if self._granted_slot == self.slot or self.clocks.apart_s:
            return False
        keeping_up = (self._backlog_mb + self._virtual_local_mb) * float(self._history_mb.mean())
        links = zip((0, 1 + self._serving), self._weights, strict=True)
        return any(
            weight > max(keeping_up, _FAR_WEAKER * self._least_weights[radio])
            for radio, weight in links
            if self._heard_slot[radio] >= self.slot  # a dead link is no fault of the actor's
        )

    def _read_holdings(self) -> None:
        for holdings in self.take(Holdings):
            stamp, owners = holdings.stamp, holdings.terminals
            radio = 0 if stamp.sender == BS else 1 + number_of(stamp.sender)
            if stamp.slot >= self._heard_slot[radio]:
                holds = self._number in owners
                self._held_mb[radio] = (
                    holdings.held_mb[owners.index(self._number)] if holds else 0.0
                )
                self._admitting[radio] = holdings.admitting
                self._least_weights[radio] = holdings.least_weight
                self._heard_slot[radio] = stamp.slot
