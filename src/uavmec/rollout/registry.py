"""The ground's record: packages that never change, and a history that only grows.

Each event is one new file with the whole state after it, and packages are written before the event
that names them. So a kill or a full disk leaves the state before an event or the state after.
"""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, ClassVar, Literal

from pydantic import Field

from uavmec.errors import UserError
from uavmec.policy.bundle import Role
from uavmec.rollout.directive import Release, Trial
from uavmec.rollout.evidence import Pair
from uavmec.rollout.package import digest_of, unpack
from uavmec.rollout.settings import TrialSettings
from uavmec.rollout.shelf import Record, Shelf, Stored
from uavmec.rollout.signing import Refused

What = Literal[
    "ground started",
    "gate",
    "shadow",
    "canary",
    "trial",
    "proved",
    "promoted",
    "rolled back",
    "inconclusive",
    "aborted",
    "live",
    "keys rotated",
]
VERDICTS = ("promoted", "rolled back", "inconclusive", "aborted")
HISTORY, _PACKAGES = "history", "packages"


class Rollout(Record):
    trial: Trial
    settings: TrialSettings
    by_trainer: bool = False
    proved: bool = False  # better, and waiting in the shadow for the operator


class State(Record):
    counter: int = 0  # of commands to the nodes
    orders: int = 0  # from the operator
    stables: dict[Role, tuple[Release, ...]] = Field(default_factory=dict)  # the newest last
    live: tuple[Role, ...] = ()  # every node of these roles has confirmed the newest
    rollout: Rollout | None = None


class Event(Stored):
    time: datetime
    slot: int
    what: What
    by: str
    role: Role | None = None
    version: str = ""
    reason: str = ""
    evidence: dict[str, Any] = Field(default_factory=dict)
    state: State

    def as_json(self) -> dict[str, Any]:
        about = self.model_dump(mode="json", exclude={"format", "state"})
        return about | {"counter": self.state.counter}


class Progress(Stored):
    """The pairs of the rollout under way. They are not events, and a later file replaces it."""

    FILE: ClassVar[str] = "progress.json"
    since: int
    pairs: tuple[Pair, ...]


class Registry:
    def __init__(self, shelf: Shelf) -> None:
        self._shelf, self._history = shelf, shelf.within(HISTORY)
        self.events: list[Event] = []
        for _ in (name for name in self._history.names() if name.endswith(".json")):
            if (event := Event.load(self._history, name := self._next_name())) is None:
                raise UserError(f"{self._history}/{name} is missing; restore it from a copy")
            self.events.append(event)

    @property
    def state(self) -> State:
        return self.events[-1].state if self.events else State()

    def record(self, changes: Mapping[str, Any], **about: Any) -> Event:
        event = Event(time=datetime.now(UTC), state=self.state.model_copy(update=changes), **about)
        event.save(self._history, self._next_name())
        self.events.append(event)
        return event

    def store(self, package: bytes, since: int) -> Release:
        version, packages = unpack(package)[0].entry.version, self._shelf.within(_PACKAGES)
        if packages.read(version) not in (None, package):
            raise Refused(f"version {version} is in the registry with another manifest entry")
        packages.write(version, package)
        return Release(version=version, digest=digest_of(package), size=len(package), since=since)

    def package(self, release: Release) -> bytes:
        package = self._shelf.within(_PACKAGES).read(release.version) or b""
        if digest_of(package) != release.digest:
            name = f"{self._shelf}/{_PACKAGES}/{release.version}"
            raise UserError(f"{name} is damaged or missing; restore it from a copy")
        return package

    def rejection(self, version: str) -> Event | None:
        """The last verdict on a version, if that went against it."""
        verdicts = ("promoted", "rolled back")
        last = [one for one in self.events if one.version == version and one.what in verdicts][-1:]
        return last[0] if last and last[0].what == "rolled back" else None

    def pairs(self) -> tuple[Pair, ...]:
        rollout, progress = self.state.rollout, Progress.load(self._shelf)
        if rollout and progress and progress.since == rollout.trial.candidate.since:
            return progress.pairs
        return ()

    def keep_pairs(self, since: int, pairs: tuple[Pair, ...]) -> None:
        Progress(since=since, pairs=pairs).save(self._shelf)

    def _next_name(self) -> str:
        return f"{len(self.events) + 1:08}.json"
