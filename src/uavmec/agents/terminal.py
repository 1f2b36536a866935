"""A terminal: it owns its queue, its virtual queues and its actor."""

from collections.abc import Iterator

import numpy as np

from uavmec.agents.messages import (
    Ack,
    Arrivals,
    Bid,
    Gains,
    Grant,
    Holdings,
    Message,
    Pressure,
    Segment,
)
from uavmec.agents.roster import BS, Run, number_of
from uavmec.agents.schedule import Phase
from uavmec.agents.worker import Worker
from uavmec.physics import layout, queues
from uavmec.physics.terminal import NO_UAV, follow_grants, observe_terminal
from uavmec.rollout.keeper import Keeper
from uavmec.scenario import derived
from uavmec.scenario.schema import EdgeScenario

GONE_AFTER_SLOTS = 2  # a UAV that has been silent for longer is no longer bid for
_FAR_WEAKER = 30.0  # times


class Terminal(Worker):
    reads = (Gains, Arrivals, Holdings, Grant, Ack)

    def __init__(
        self, name: str, run: Run, boot_id: int, keeper: Keeper, scenario: EdgeScenario
    ) -> None:
        super().__init__(name, run, boot_id, keeper, owners=1)
        self.keeper = keeper
        self._number = number_of(name)
        self._access = derived.access(scenario)
        self._radios = run.roster.radios
        self._virtual_local_mb = self._virtual_uav_mb = 0.0
        self._history_mb = np.zeros(queues.history_slots(self._access))
        self._position_m = [0.0, 0.0, 0.0]
        self._serving = NO_UAV
        self._weights = [0.0, 0.0]  # max-weight's, towards the BS and the UAV
        self._granted = False
        # The last word on each radio.
        self._least_weights = [0.0] * len(self._radios)
        self._gains = np.zeros(len(self._radios))
        self._held_mb = np.zeros(len(self._radios))
        self._admitting = np.zeros(len(self._radios), np.bool_)
        self._heard_slot = np.full(len(self._radios), -1)

    @property
    def _backlog_mb(self) -> float:
        return float(self.queues.held_mb[0])

    def act(self, phase: Phase) -> Iterator[Message]:
        if phase == Phase.BID:
            yield from self._bid()
        elif phase == Phase.SEND:
            yield from self.ship_again()
            yield from self._work()
        elif phase == Phase.CLOSE:
            self._update_queues()
            self.keeper.watch_queue(self.slot, self._backlog_mb, self._passed_over())
            yield self.close_slot()

    def _bid(self) -> Iterator[Message]:
        for reading in self.take(Gains):
            self._gains[:], self._position_m = reading.gains, reading.position_m
        self._read_holdings()
        admitting = self._admitting & (self._heard_slot >= self.slot - GONE_AFTER_SLOTS)
        queue_mb = self._backlog_mb, self._virtual_local_mb, self._virtual_uav_mb
        fields = np.empty(len(layout.TERMINAL_FIELDS))
        links = self._gains, self._held_mb, admitting[1:]
        self._serving = observe_terminal(
            self._access, self.slot, queue_mb, self._history_mb, *links, fields
        )
        uav_score, bs_score = self.report.action = self.keeper.decide(self.slot, fields).tolist()
        self.report.observation, self.report.position_m = fields.tolist(), self._position_m
        self.report.policy_version, self.report.gains = self.keeper.version, self._gains.tolist()
        self._weights = fields[[layout.BS_WEIGHT, layout.UAV_WEIGHT]].tolist()

        east_m, north_m, _ = self._position_m
        for radio, name in enumerate(self._radios):
            if radio in (0, 1 + self._serving):
                score, gain = uav_score if radio else bs_score, float(self._gains[radio])
                yield self.to(
                    name, Bid(score, gain, *queue_mb, east_m, north_m, self._weights[radio > 0])
                )
            elif self._held_mb[radio] > 0.0:
                yield self.to(name, Pressure(self._virtual_uav_mb))

    def _work(self) -> Iterator[Message]:
        received = self.take_current(Grant)
        links = (BS, self._radios[1 + self._serving] if self._serving != NO_UAV else "")
        granted, grants = np.array([name in received for name in links]), np.zeros((2, 4))
        self._granted = bool(granted.any())
        for row, name in enumerate(links):
            if grant := received.get(name):
                grants[row] = grant.local_mb, grant.offload_mb, grant.power_w, grant.share
        backlog_mb, terms = self._backlog_mb, self.report.terms
        computed_mb, *sent_mb, terms.energy_j = follow_grants(
            self._access, backlog_mb, self._virtual_local_mb, granted, grants
        )
        terms.throughput_mb = computed_mb + sum(sent_mb)
        terms.estimated_delay_s = queues.estimated_terminal_delay_s(
            backlog_mb, computed_mb, sum(sent_mb), self._access.slot_s
        )
        self.finish(computed_mb, self.queues.take(0, computed_mb))
        for name, mb in zip(links, sent_mb, strict=True):
            if mb > 0.0:
                yield self.ship(name, self._number, mb, self.queues.take(0, mb))

    def _update_queues(self) -> None:
        access, terms = self._access, self.report.terms
        terms.dropped_mb = queues.overdue_mb(access, self._backlog_mb, self._history_mb, self.slot)
        self.report.dropped = self.queues.take(0, terms.dropped_mb)
        task_mb = [mb for arrivals in self.take(Arrivals) for mb in arrivals.task_mb if mb > 0.0]
        terms.arrived_mb = queues.total(np.array(task_mb, np.float64))
        self._history_mb[self.slot % len(self._history_mb)] = terms.arrived_mb
        tasks = (Segment(self.new_id(), 0.0, mb, mb, self.slot) for mb in task_mb)
        self.queues.put(0, terms.arrived_mb, tasks)

        self._read_holdings()
        at_uavs_mb = queues.total(self._held_mb[1:])
        self._virtual_uav_mb = queues.virtual_backlog_mb(access, self._virtual_uav_mb, at_uavs_mb)
        self._virtual_local_mb = queues.virtual_backlog_mb(
            access, self._virtual_local_mb, self._backlog_mb
        )

    def _passed_over(self) -> bool:
        """A link that could have kept up with its arrivals went to a far weaker claim."""
        if self._granted:
            return False
        keeping_up = (self._backlog_mb + self._virtual_local_mb) * float(self._history_mb.mean())
        return any(
            weight > max(keeping_up, _FAR_WEAKER * self._least_weights[radio])
            for radio, weight in zip((0, 1 + self._serving), self._weights, strict=True)
        )

    def _read_holdings(self) -> None:
        for holdings in self.take(Holdings):
            radio = self._radios.index(holdings.stamp.sender)
            if holdings.stamp.slot >= self._heard_slot[radio]:
                held_mb = dict(zip(holdings.terminals, holdings.held_mb, strict=True))
                self._held_mb[radio] = held_mb.get(self._number, 0.0)
                self._admitting[radio] = holdings.admitting
                self._least_weights[radio] = holdings.least_weight
                self._heard_slot[radio] = holdings.stamp.slot
