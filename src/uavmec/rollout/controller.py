"""The ground's end of rollouts: it hears nodes, tells them what they lack, and takes orders.

It has no clock. Its time is the slot of the latest report, and all that it sends answers one, so a
node that was away is put right by its own next report.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pydantic import ValidationError

from uavmec.errors import UserError
from uavmec.policy.bundle import Role
from uavmec.rollout.directive import Directive, Lineup, Release
from uavmec.rollout.evidence import Report
from uavmec.rollout.keys import GroundKeys
from uavmec.rollout.orders import READ_ONLY, Order
from uavmec.rollout.package import MAX_PACKAGE_BYTES, check_size, digest_of, unpack
from uavmec.rollout.settings import trial_settings
from uavmec.rollout.shelf import Shelf
from uavmec.rollout.signing import (
    MAX_SUCCESSIONS,
    Refused,
    Signed,
    new_secret,
    public_key,
    sign,
    verified,
)
from uavmec.rollout.slot_book import SlotBook
from uavmec.rollout.stages import Stages
from uavmec.scenario.roster import GROUND

LEASE_SLOTS = 40
_DIRECTIVE_GAP_SLOTS, _PACKAGE_GAP_SLOTS = 2, 10  # before the same is sent to a node again
_MAX_ORDER_BYTES = MAX_PACKAGE_BYTES + 100_000


class Package(NamedTuple):
    version: str
    content: bytes


class Controller:
    def __init__(self, stages: Stages, first: Mapping[Role, bytes | str], shelf: Shelf) -> None:
        """`first` has a package or a rule's name for each role that the registry lacks."""
        if (keys := GroundKeys.load(shelf)) is None:
            raise UserError(f"{shelf} has no keys; make them with `uavmec rollout keys`")
        self.keys, self.stages, self._shelf, crews = keys, stages, shelf, stages.crews
        self.trouble = ""  # why the registry cannot be used at present
        self._roles = {node: role for role, crew in crews.items() for node in crew}
        self._book = SlotBook[Report](stages.nodes)
        self._latest: dict[str, Report] = {}
        self._sent: dict[tuple[str, str], tuple[object, int]] = {}  # what, and in which slot
        stables = dict(stages.state.stables)
        for role in crews.keys() - stables.keys():
            one = first[role]
            stables[role] = (
                Release(version=one) if isinstance(one, str) else stages.registry.store(one, 0),
            )
        for role in crews:
            self._check_fit(stables[role][-1], role, first[role])
        stages.record("ground started", GROUND, {"stables": stables})
        self._first_counter = stages.state.counter
        self._directive, self._signed = Directive(counter=0, lineups={}), Signed(b"")

    def hear(self, report: Report) -> list[Signed | Package]:
        """Returns what to send to that node."""
        try:
            # An earlier run's reports have older counters, and are no evidence of this one.
            if report.standing.counter >= self._first_counter:
                self._follow(report)
            outdated = report.slot < self._latest.get(report.node, report).slot
            return [] if outdated else list(self._lacking(report))
        except (OSError, UserError) as error:
            self.trouble = f"the registry failed: {getattr(error, 'strerror', None) or error}"
            return []

    def answer(self, request: bytes) -> Signed:
        try:
            key = self.keys.operator_key
            payload, _ = verified(key, "order", Signed(request), _MAX_ORDER_BYTES)
            line, _, package = payload.partition(b"\n")
            answer = self._obey(Order.model_validate_json(line), package)
        except ValidationError:
            answer = {"refused": "the order is of another version of uavmec"}
        except (Refused, UserError) as refused:
            answer = {"refused": str(refused)}
        except OSError as error:
            answer = {"refused": f"the registry cannot be written: {error.strerror}"}
        payload = json.dumps(answer | {"to": digest_of(request)}).encode()
        return Signed(sign(self.keys.secret, "answer", payload), self.keys.successions)

    def status(self) -> dict[str, Any]:
        stages, state = self.stages, self.stages.state
        rollout: dict[str, Any] | None = None
        if state.rollout:
            trial = state.rollout.trial
            stage = "proved" if state.rollout.proved else trial.stage
            rollout = {"role": trial.role, "version": trial.candidate.version, "stage": stage}
            rollout |= {"cohort": trial.cohort, "evidence": stages.evidence(stages.pairs)}
        versions = {
            role: {
                "stable": stages.stable(role).version,
                "earlier": [one.version for one in state.stables[role][-2::-1]],
                "live": role in state.live,
                "waiting_for": self._unconfirmed(role),
            }
            for role in stages.crews
        }
        refusals = {node: one.standing.refusal for node, one in self._latest.items()}
        return {
            "slot": max(stages.now, 0),
            "counter": state.counter,
            "orders": state.orders,
            "versions": versions,
            "rollout": rollout,
            "refusals": {node: refusal for node, refusal in refusals.items() if refusal},
            "trouble": self.trouble,
        }

    def _check_fit(self, stable: Release, role: Role, first: bytes | str) -> None:
        """A registry of another scenario would have every version rolled back."""
        stages = self.stages
        try:
            known = stable.digest and stages.registry.package(stable) == first
            if not known and stages.actor(stable, role).version != stable.version:
                raise Refused(f"{stages.scenario.kind} has no rule {stable.version}")
        except Refused as refused:
            raise UserError(
                f"{self._shelf} is of another scenario ({refused}); give another --home"
            ) from None

    def _follow(self, report: Report) -> None:
        stages, last = self.stages, self._latest.get(report.node)
        if last is None or report.slot > last.slot:
            self._latest[report.node] = report
        closed = list(self._book.add(report.node, report.slot, report))
        moved_on = bool(closed) or self._book.now > stages.now
        stages.now, events = self._book.now, len(stages.registry.events)
        stages.heed_faults(report)
        for slot, reports in closed:
            pairs = len(stages.pairs)
            stages.close_slot(slot, reports)
            if len(stages.pairs) > pairs:
                self.trouble = ""
        for role in stages.crews if moved_on else ():
            if role not in stages.state.live and not self._unconfirmed(role):
                about = {"role": role, "version": stages.stable(role).version}
                stages.record("live", GROUND, {"live": (*stages.state.live, role)}, **about)
        if len(stages.registry.events) > events:
            self.trouble = ""

    def _unconfirmed(self, role: Role) -> list[str]:
        """The nodes that have yet to say that they hold the stable version, and were told to."""
        state, stable = self.stages.state, self.stages.stable(role)
        events = reversed(self.stages.registry.events)
        since = state.counter
        for event in events:
            if event.state.stables.get(role, ())[-1:] != (stable,):
                break
            since = event.state.counter
        standings = {node: one.standing for node, one in self._latest.items()}
        return [
            node
            for node in self.stages.crews[role]
            if node not in standings
            or standings[node].counter < since
            or stable.version not in standings[node].held
        ]

    def _lacking(self, report: Report) -> Iterator[Signed | Package]:
        directive, standing = self._current(), report.standing
        wanted = directive.counter, directive.until_slot
        behind = (standing.counter, standing.until_slot) != wanted
        if behind and self._is_due(report, "", wanted, _DIRECTIVE_GAP_SLOTS):
            yield self._signed
        if standing.counter == directive.counter and report.node in self._roles:
            for release in directive.releases(self._roles[report.node]):
                version = release.version
                lacks = release.digest and version not in standing.held
                if lacks and self._is_due(report, version, release, _PACKAGE_GAP_SLOTS):
                    yield Package(version, self.stages.registry.package(release))

    def _is_due(self, report: Report, topic: str, what: object, gap_slots: int) -> bool:
        last, slot = self._sent.get((report.node, topic), (None, 0))
        due = last != what or abs(report.slot - slot) >= gap_slots
        if due:
            self._sent[report.node, topic] = what, report.slot
        return due

    def _current(self) -> Directive:
        """A trial that cannot be put on record, or that rests, is left to lapse."""
        stages, last = self.stages, self._directive
        lapsing = last.trial and last.until_slot - stages.now < LEASE_SLOTS // 2
        renews = lapsing and not (self.trouble or stages.is_resting)
        if last.counter != stages.state.counter or renews:
            lineups = {
                role: Lineup(stable=stables[-1], fallback=stables[-2] if stables[1:] else None)
                for role, stables in stages.state.stables.items()
            }
            self._directive = Directive(
                counter=stages.state.counter,
                lineups=lineups,
                trial=stages.trial,
                until_slot=stages.now + LEASE_SLOTS if stages.trial else 0,
            )
            content = sign(self.keys.secret, "directive", self._directive.encoded())
            self._signed = Signed(content, self.keys.successions)
        return self._directive

    def _obey(self, order: Order, package: bytes) -> dict[str, Any]:
        stages, by = self.stages, f"operator {self.keys.operator_key[:4].hex()}"
        if order.action not in READ_ONLY and order.number != stages.state.orders + 1:
            raise Refused(f"a replay: order {order.number} after order {stages.state.orders}")
        if order.role and order.role not in stages.crews:
            raise Refused(f"{stages.scenario.kind} has no {order.role} actor")
        tried = stages.state.rollout and stages.state.rollout.trial
        by_trainer = stages.state.rollout and stages.state.rollout.by_trainer
        is_candidate = tried and order.version == tried.candidate.version
        is_stable = order.role and order.version == stages.stable(order.role).version
        if order.version and not (is_candidate or (is_stable and order.action == "rollback")):
            raise Refused(f"version {order.version[:40]} has been replaced meanwhile; look again")
        by_default = (
            tried and order.role in (None, tried.role) and not (by_trainer or order.version)
        )
        match order.action:
            case "history":
                return {"events": [event.as_json() for event in stages.registry.events]}
            case "start":
                self._start(order, package, by)
            case "abort":
                stages.end("aborted", by, order.reason)
            case "promote":
                if tried and tried.stage == "gate":
                    raise Refused("the candidate has yet to pass the simulator gate; wait for that")
                stages.end("promoted", by, order.reason)
            case "rollback" if is_candidate or by_default:
                stages.end("rolled back", by, order.reason)
            case "rollback":
                if not order.role and len(stages.crews) > 1:
                    raise Refused("terminals and UAVs have versions of their own; give --role")
                stages.roll_back(order.role or next(iter(stages.crews)), by, order.reason)
            case "rotate":
                self._rotate(order, by)
        return self.status()

    def _start(self, order: Order, package: bytes, by: str) -> None:
        check_size(package, Refused)
        header = unpack(package)[0]
        role, version = header.role, header.entry.version
        settings = order.settings or trial_settings(role)
        if role not in self.stages.crews:
            raise Refused(f"{self.stages.scenario.kind} has no {role} actor")
        if role == "uav" and not settings.gate:
            raise Refused("a flight policy must pass the simulator gate")
        if (rejection := self.stages.registry.rejection(version)) and not order.again:
            raise Refused(
                f"version {version} was rolled back ({rejection.reason or rejection.by}); "
                "say --again to try it anew"
            )
        self.stages.start(role, package, settings, by, order.reason)

    def _rotate(self, order: Order, by: str) -> None:
        keys, secret = self.keys, new_secret()
        link = sign(keys.secret, "succession", public_key(secret))
        if order.operator_key is None or len(keys.successions) >= MAX_SUCCESSIONS * len(link):
            raise Refused(f"keys can be rotated {MAX_SUCCESSIONS} times, each with a new one")
        changes = {"secret": secret, "successions": keys.successions + link}
        rotated = keys.model_copy(update=changes | {"operator_key": order.operator_key})
        rotated.save(self._shelf)
        self.keys = rotated
        self.stages.record("keys rotated", by, {}, reason=order.reason)
