"""A swarm's keys. Each party has a folder in the swarm's home, and needs that folder only."""

import hmac
import secrets
from collections.abc import Iterable
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from uavmec.errors import UserError
from uavmec.rollout.shelf import Shelf, Stored
from uavmec.rollout.signing import new_secret, public_key
from uavmec.scenario.roster import ALL_TERMINALS, ALL_UAVS, GROUND, Roster

OPERATOR, NODES = "operator", "nodes"
Key = Annotated[bytes, Field(min_length=32, max_length=32)]


class Keys(Stored):
    FILE: ClassVar[str] = "keys.json"


class OperatorKeys(Keys):
    secret: Key
    next_secret: Key | None = None  # while a rotation is not confirmed
    ground_key: Key


class GroundKeys(Keys):
    secret: Key
    successions: bytes = b""
    reports_secret: Key
    operator_key: Key

    def report_key(self, node: str) -> bytes:
        """Each node has its own, so that none can speak for another."""
        return hmac.digest(self.reports_secret, node.encode(), "sha256")

    def link_key(self, node: str, other: str) -> bytes:
        """Of a pair of nodes, or of a group. No node's name has a space in it."""
        ends = [other] if other in (ALL_TERMINALS, ALL_UAVS) else sorted([node, other])
        return hmac.digest(self.reports_secret, " ".join(["link", *ends]).encode(), "sha256")


class NodeKeys(Keys):
    format: Literal[1, 2] = 2  # type: ignore[assignment]
    report_key: Key
    ground_key: Key
    links: dict[str, Key] = Field(default_factory=dict)  # by node or group; none in format 1

    def key_for(self, other: str) -> bytes | None:
        return self.report_key if other == GROUND else self.links.get(other)


def check_links(shelf: Shelf, links: Iterable[str]) -> None:
    keys = NodeKeys.load(shelf)
    if keys and (lacking := [one for one in links if one not in keys.links]):
        raise UserError(
            f"{shelf} has no key for {lacking[0]}; run `uavmec rollout keys` again on the whole "
            "home with this scenario, and copy each node's keys.json to it"
        )


def own_shelf(home: Shelf, name: str) -> Shelf:
    return home.within(GROUND) if name == GROUND else home.within(NODES).within(name)


def provide_keys(home: Shelf, roster: Roster) -> None:
    """Make those that are missing."""
    ground = GroundKeys.load(home.within(GROUND))
    if ground is None:
        if home.within(OPERATOR).names() or home.within(NODES).names():
            raise UserError(f"{home} has a swarm's keys, but not its ground's; give another --home")
        secret, operator_secret = new_secret(), new_secret()
        operator = OperatorKeys(secret=operator_secret, ground_key=public_key(secret))
        operator.save(home.within(OPERATOR))
        ground = GroundKeys(
            secret=secret,
            reports_secret=secrets.token_bytes(32),
            operator_key=public_key(operator_secret),
        )
        ground.save(home.within(GROUND))
    for node in roster.workers:
        shelf = own_shelf(home, node)
        old = NodeKeys.load(shelf)
        links = {other: ground.link_key(node, other) for other in roster.links(node)}
        if old is None:
            report_key, ground_key = ground.report_key(node), public_key(ground.secret)
            NodeKeys(report_key=report_key, ground_key=ground_key, links=links).save(shelf)
        elif links.keys() - old.links.keys():
            old.model_copy(update={"format": 2, "links": old.links | links}).save(shelf)
