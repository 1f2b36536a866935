"""A node's trust in the ground: it takes a directive only if that is signed, and not an old one."""

from functools import partial
from typing import ClassVar, NamedTuple

from msgspec import Struct, field
from pydantic import ValidationError

from uavmec.rollout.directive import MAX_DIRECTIVE_BYTES, Directive
from uavmec.rollout.host import Host
from uavmec.rollout.keys import Key, NodeKeys
from uavmec.rollout.shelf import Stored
from uavmec.rollout.signing import Refused, Signed, verified


class Fault(NamedTuple):
    version: str
    since: int
    reason: str


class Standing(Struct, gc=False):
    """A node's word on its versions, in each report."""

    counter: int = 0
    until_slot: int = 0
    held: list[str] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    shadowed: bool = False
    refusal: str = ""


class Trust(Stored):
    FILE: ClassVar[str] = "trust.json"
    ground_key: Key
    counter: int = 0


class Follower:
    def __init__(self, host: Host) -> None:
        self.host, self.keys = host, NodeKeys.load(host.shelf)
        self._trust = Trust.load(host.shelf)
        if self.keys and not self._trust:
            self._trust = Trust(ground_key=self.keys.ground_key)
        self.directive = Directive(counter=0, lineups={})  # until one is heard in this boot
        self.refusal = ""  # the last

    def take_directive(self, signed: Signed) -> bool:
        """True if it is a new command, and not just a longer lease."""
        trust, last = self._trust, self.directive
        if trust is None:
            raise Refused("this node has no keys")
        payload, key = verified(trust.ground_key, "directive", signed, MAX_DIRECTIVE_BYTES)
        try:
            directive = Directive.model_validate_json(payload)
        except ValidationError:
            raise Refused("the directive is of another version of uavmec") from None
        # A new key starts afresh, or the thief of an old one could have used the counter up.
        rotated = key != trust.ground_key
        if directive.counter < trust.counter and not rotated:
            raise Refused(f"a replay: command {directive.counter} after command {trust.counter}")
        new = rotated or directive.counter > last.counter
        if new or directive.until_slot > last.until_slot:
            self.directive = directive
        if new:
            self._trust = Trust(ground_key=key, counter=directive.counter)
            self.host.store(partial(self._trust.save, self.host.shelf))
        return new

    def take_package(self, version: str, package: bytes) -> None:
        raise Refused("this node runs no actor")

    def standing(self) -> Standing:
        """Once a slot."""
        return Standing(self.directive.counter, self.directive.until_slot, refusal=self.refusal)
