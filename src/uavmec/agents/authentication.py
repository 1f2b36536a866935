"""The tag that shows which node a message is from, and that none of it was changed."""

import hmac
from collections.abc import Callable
from functools import cache, lru_cache
from operator import attrgetter
from typing import Any

import msgspec

from uavmec.agents.messages import BROADCASTS, Holdings, Message, Stamp
from uavmec.scenario.roster import ALL_TERMINALS, ALL_UAVS

ENCODER = msgspec.msgpack.Encoder(enc_hook=lambda number: number.item())  # numpy's
# The nodes of a process are handed one and the same broadcast, so it is checked only once.
_last_passed: dict[tuple[type, str, bytes | None], Message] = {}  # by kind, sender and key
_MOST_PASSED = 1024


class Seal:
    def __init__(self, name: str, key_for: Callable[[str], bytes | None]) -> None:
        """`key_for` gives the key that this node shares with another, or with a group."""
        self._name, self._key_for = name, key_for

    def put_on(self, message: Message) -> None:
        stamp = message.stamp
        if not stamp.auth and (key := self._key_for(stamp.recipient)):
            message.stamp = Stamp(*stamp[:5], _tag(key, message), stamp.phase)

    def is_on(self, message: Message) -> bool:
        sender, recipient = message.stamp[:2]
        if not isinstance(message, BROADCASTS):
            return _is_tagged(self._key_for(sender) if recipient == self._name else None, message)
        # Terminals hold their group's key, and must not be able to steer UAVs with it.
        key = self._key_for(ALL_TERMINALS if isinstance(message, Holdings) else ALL_UAVS)
        if _last_passed.get(source := (type(message), sender, key)) is not message:
            if not _is_tagged(key, message):
                return False
            if len(_last_passed) >= _MOST_PASSED:
                _last_passed.clear()
            _last_passed[source] = message
        return True


def _is_tagged(key: bytes | None, message: Message) -> bool:
    return key is not None and hmac.compare_digest(_tag(key, message), message.stamp.auth)


def _tag(key: bytes, message: Message) -> bytes:
    stamp, kind = message.stamp, type(message).__name__
    content = kind, stamp[:5], stamp.phase, _content_getter(type(message))(message)
    tag = _keyed(key).copy()
    tag.update(ENCODER.encode(content))
    return tag.digest()


@lru_cache(maxsize=16_384)
def _keyed(key: bytes) -> hmac.HMAC:
    """Setting a key up takes longer than tagging a message."""
    return hmac.new(key, digestmod="sha256")


@cache
def _content_getter(kind: type[Message]) -> Callable[[Message], Any]:
    names = [name for name in kind.__struct_fields__ if name != "stamp"]
    return attrgetter(*names) if names else lambda _: ()
