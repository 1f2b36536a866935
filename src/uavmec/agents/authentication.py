"""The tag that shows which node a message is from, and that none of it was changed."""

import hmac
from collections.abc import Callable
from dataclasses import fields
from functools import cache
from operator import attrgetter
from typing import Any

import msgspec

from uavmec.agents.messages import BROADCASTS, Holdings, Message
from uavmec.scenario.roster import ALL_TERMINALS, ALL_UAVS

ENCODER = msgspec.msgpack.Encoder(enc_hook=lambda number: number.item())  # numpy's


class Seal:
    def __init__(self, name: str, key_for: Callable[[str], bytes | None]) -> None:
        """`key_for` gives the key that this node shares with another, or with a group."""
        self._name, self._key_for = name, key_for

    def put_on(self, message: Message) -> None:
        stamp = message.stamp
        if not stamp.auth and (key := self._key_for(stamp.recipient)):
            message.stamp = stamp._replace(auth=_tag(key, message))

    def is_on(self, message: Message) -> bool:
        sender, recipient = message.stamp[:2]
        if isinstance(message, BROADCASTS):
            # Terminals hold their group's key, and must not be able to steer UAVs with it.
            key = self._key_for(ALL_TERMINALS if isinstance(message, Holdings) else ALL_UAVS)
        else:
            key = self._key_for(sender) if recipient == self._name else None
        return key is not None and hmac.compare_digest(_tag(key, message), message.stamp.auth)


def _tag(key: bytes, message: Message) -> bytes:
    stamp, kind = message.stamp, type(message).__name__
    content = kind, stamp[:5], stamp.phase, _content_getter(type(message))(message)  # type: ignore[arg-type]
    return hmac.digest(key, ENCODER.encode(content), "sha256")


@cache
def _content_getter(kind: type[Message]) -> Callable[[Message], Any]:
    names = [field.name for field in fields(kind) if field.name != "stamp"]
    return attrgetter(*names) if names else lambda _: ()
