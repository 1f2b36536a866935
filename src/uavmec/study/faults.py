"""Seeded schedules of faults for a swarm in one process, and what must hold at their end."""

import hashlib
import math
import random
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from uavmec.agents.jobs.desk import Ticket
from uavmec.agents.local import LocalSwarm
from uavmec.agents.run import Run
from uavmec.agents.schedule import PHASES
from uavmec.agents.swarm_uav import SwarmUav
from uavmec.agents.terminal import Terminal
from uavmec.errors import UserError
from uavmec.jobs.outcome import JobError
from uavmec.policy.bundle import Role
from uavmec.resources import share_dir
from uavmec.rollout.package import pack_bundle
from uavmec.rollout.settings import trial_settings
from uavmec.scenario.loading import load_scenario
from uavmec.scenario.roster import GROUND, Roster
from uavmec.scenario.schema import Scenario

STORM_SLOTS = 80  # then all nodes run again, and the air is as lossy as before
_CALM_SLOTS, _MOST_CALM_SLOTS = 30, 600
_JOB_BYTES = (0, 100, 20_000, 200_000, 1_500_000)


class Aftermath(NamedTuple):
    broken: list[str]  # empty if all held
    counts: Counter[str]


class _Sent(NamedTuple):
    ticket: Ticket
    expected: bytes | None  # None if its handler raises
    has_deadline: bool
    outcomes: list[object]


def digest(payload: bytes) -> bytes:
    return hashlib.sha256(payload).digest()


def _refuse(payload: bytes) -> bytes:
    raise ValueError("this handler always fails")


def run_schedule(seed: int) -> Aftermath:
    """Kills and restarts at any phase, partitions, a bad air, jobs, and an operator's orders."""
    lots = random.Random(seed)
    scenario = _draw_scenario(lots)
    handlers = {"digest": digest, "refuse": _refuse}
    swarm = LocalSwarm(Run(scenario, seed, 0), "max-weight", handlers=handlers)
    storm = _Storm(swarm, lots)
    for _ in range(STORM_SLOTS * PHASES):
        storm.stir()
        swarm.run_ticks(1)
    for name in sorted(swarm.run.roster.kinds.keys() - swarm.agents.keys()):
        swarm.boot(name)
    swarm.run_slots(3)
    storm.order(lots.choice(["promote", "abort"]))
    swarm.run_slots(_CALM_SLOTS)
    for _ in range(_MOST_CALM_SLOTS):
        if all(one.outcomes for one in storm.sent) and len(_versions(swarm)) == 1:
            break
        swarm.run_slots(1)
    figures = swarm.ground.summary(ended=False)
    counts = storm.counts + Counter(map(_fate, storm.sent))
    counts["jobs sent again"] = sum(one.ticket.attempts > 1 for one in storm.sent)
    broken = [*_ledger_faults(figures, counts["kills"]), *_job_faults(storm.sent)]
    if len(versions := _versions(swarm)) > 1:
        broken.append(f"the versions at the end are {sorted(versions)}")
    return Aftermath(broken + storm.broken, counts)


def _draw_scenario(lots: random.Random) -> Scenario:
    kind = lots.choice(["access", "swarm", "swarm"])
    changes: dict[str, Any] = {
        "terminals.count": lots.randint(3, 8),
        "terminals.arrival_mb": lots.choice([0, 2, 5]),
        "terminals.dual_link": lots.random() < 0.2,
        "channel.loss": lots.choice([0.0, 0.05, 0.2, 0.3]),
        "channel.duplication": lots.choice([0.0, 0.2]),
        "channel.jitter_s": lots.choice([0.0, 0.0, 0.05, 0.5]),
    }
    nodes = list(Roster(load_scenario(kind, changes)).kinds)
    starts = [lots.randrange(STORM_SLOTS - 1) for _ in range(lots.randint(0, 3))]
    changes["outages"] = [
        {
            "nodes": lots.sample(nodes, lots.randint(1, len(nodes) // 2)),
            "from_slot": start,
            "to_slot": min(start + lots.randint(1, 30), STORM_SLOTS),
        }
        for start in starts
    ]
    return load_scenario(kind, changes)


class _Storm:
    def __init__(self, swarm: LocalSwarm, lots: random.Random) -> None:
        self._swarm, self._lots = swarm, lots
        self.sent: list[_Sent] = []
        self.broken: list[str] = []
        self.counts = Counter[str]()
        self._back: dict[str, int] = {}  # the tick at which each that is down starts again
        self._kills_a_slot = lots.choice([0.0, 0.05, 0.2])

    def stir(self) -> None:
        swarm = self._swarm
        for name in [name for name, tick in self._back.items() if tick <= swarm.tick]:
            del self._back[name]
            swarm.boot(name)
        events: list[tuple[float, Callable[[], None]]] = [
            (self._kills_a_slot, self._kill),
            (1.0, self._submit),
            (0.1, self.order),
            (0.1, self._audit),
        ]
        for per_slot, event in events:
            if self._lots.random() < per_slot / PHASES:
                event()

    def order(self, action: Any = None) -> None:
        """One that the ground refuses, as an abort with no rollout, is no fault."""
        swarm, lots = self._swarm, self._lots
        action = action or lots.choice(["start", "start", "promote", "rollback", "abort"])
        details: dict[str, Any] = {"role": "terminal"} if action == "rollback" else {}
        if action == "start":
            details = {"settings": trial_settings("terminal", ["gate=false"]), "again": True}
        package = _shipped(swarm.run.scenario.kind)["terminal"] if action == "start" else b""
        if GROUND in swarm.agents:
            with suppress(UserError):
                swarm.operator().order(action, package, **details)
                self.counts["orders obeyed"] += 1

    def _kill(self) -> None:
        swarm, lots = self._swarm, self._lots
        roster = swarm.run.roster
        name = lots.choice([*roster.kinds, *roster.uavs, *roster.ground_servers, GROUND])
        self.counts["kills"] += name in swarm.agents
        swarm.kill(name)
        self._back[name] = swarm.tick + lots.choice([1, 3, 10, 50, 200])

    def _submit(self) -> None:
        lots = self._lots
        payload = lots.randbytes(lots.choices(_JOB_BYTES, [1, 4, 10, 5, 1])[0])
        handler = "refuse" if lots.random() < 0.05 else "digest"
        deadline_s = lots.uniform(1.0, 20.0) if lots.random() < 0.1 else None
        terminal = lots.choice(self._swarm.run.roster.terminals)
        with suppress(JobError):  # its terminal is down or full, and has said so
            ticket = self._swarm.submit(terminal, handler, payload, deadline_s)
            expected = digest(payload) if handler == "digest" else None
            self.sent.append(sent := _Sent(ticket, expected, deadline_s is not None, []))
            ticket.outcome.add_done_callback(sent.outcomes.append)

    def _audit(self) -> None:
        figures = self._swarm.ground.summary(ended=False)
        self.broken += _ledger_faults(figures, kills=1)


@cache
def _shipped(kind: str) -> dict[Role, bytes]:
    return pack_bundle(share_dir() / "models" / kind)


def _versions(swarm: LocalSwarm) -> set[tuple[str, ...]]:
    """Each terminal's with each UAV's, and the ground's stable ones."""
    assert swarm.ground.rollouts
    stages, agents = swarm.ground.rollouts.stages, swarm.agents.values()
    stable = tuple(stages.stable(role).version for role in stages.crews)
    terminals = {(one.keeper.version, *stable[1:]) for one in agents if isinstance(one, Terminal)}
    uavs = {(stable[0], one.pilot.keeper.version) for one in agents if isinstance(one, SwarmUav)}
    return {stable, *terminals, *uavs}


def _ledger_faults(figures: dict[str, Any], kills: int) -> Iterator[str]:
    ledger = figures["ledger"]
    arrived_mb, *fates_mb = ledger.values()
    if not math.isclose(arrived_mb, math.fsum(fates_mb), rel_tol=1e-9, abs_tol=1e-6):
        yield f"the ledger does not balance at slot {figures['slots']}: {ledger}"
    if ledger["lost_mb"] and not kills:
        yield f"work was lost although no node died: {ledger}"
    if figures["unauthentic_messages"]:
        yield "a node's own message was taken for a forgery"


def _fate(sent: _Sent) -> str:
    if not sent.outcomes:
        return "jobs with no outcome"
    error = sent.ticket.outcome.exception()
    return f"jobs failed as {error.reason}" if isinstance(error, JobError) else "jobs answered"


def _job_faults(jobs: list[_Sent]) -> Iterator[str]:
    for sent in jobs:
        if len(sent.outcomes) != 1:
            yield f"a job has {len(sent.outcomes)} outcomes"
        elif isinstance(error := sent.ticket.outcome.exception(), JobError):
            due = ["terminal_lost", *["deadline"] * sent.has_deadline]
            if error.reason not in [*due, *["handler_failed"] * (sent.expected is None)]:
                yield f"a job failed with no cause: {error}"
        elif sent.ticket.outcome.result().output != sent.expected:
            yield "a job has a wrong answer"
