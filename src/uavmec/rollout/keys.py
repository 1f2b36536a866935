"""A swarm's keys. Each party has a folder in the swarm's home, and needs that folder only."""

import hmac
import secrets
from collections.abc import Iterable
from typing import Annotated, ClassVar

from pydantic import Field

from uavmec.errors import UserError
from uavmec.rollout.shelf import Shelf, Stored
from uavmec.rollout.signing import new_secret, public_key

OPERATOR, GROUND, NODES = "operator", "ground", "nodes"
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


class NodeKeys(Keys):
    report_key: Key
    ground_key: Key


def own_shelf(home: Shelf, name: str) -> Shelf:
    return home.within(GROUND) if name == GROUND else home.within(NODES).within(name)


def provide_keys(home: Shelf, nodes: Iterable[str]) -> None:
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
    for node in nodes:
        shelf = own_shelf(home, node)
        if NodeKeys.load(shelf) is None:
            own = NodeKeys(report_key=ground.report_key(node), ground_key=public_key(ground.secret))
            own.save(shelf)
