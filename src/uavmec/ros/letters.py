"""Messages as they go between the emulator and a process in one `Post`.

Over DDS a message costs far more than a node's work on it, and so does its ROS form. A post holds
those of many nodes, each packed once, and the emulator passes them on unopened.
"""

from array import array
from collections.abc import Callable
from typing import Any

import msgspec
from uavmec_msgs import msg

from uavmec.agents import messages
from uavmec.agents.authentication import ENCODER

KINDS: dict[str, type[messages.Message]] = {
    name: kind
    for name, kind in vars(messages).items()
    if getattr(kind, "__base__", None) is messages.Message
}


class Letter(msgspec.Struct, array_like=True, gc=False):
    kind: str
    sender: str
    to: list[str]  # towards the emulator the stamp's recipient, and from it the nodes reached
    body: msgspec.Raw

    def opened(self) -> messages.Message:
        return _OPENERS[self.kind](self.body)


class Sack(msgspec.Struct, array_like=True):
    letters: list[Letter]
    nodes: list[str] = []  # of the process that sends it, until the emulator has answered


_OPENERS: dict[str, Callable[[msgspec.Raw], messages.Message]] = {
    name: msgspec.msgpack.Decoder(kind).decode for name, kind in KINDS.items()
}
_SACK_DECODER = msgspec.msgpack.Decoder(Sack)
UNREADABLE = (msgspec.DecodeError, KeyError, ValueError)  # what opening a stranger's post may raise


def letter_of(message: messages.Message) -> Letter:
    stamp, body = message.stamp, msgspec.Raw(ENCODER.encode(message))
    return Letter(type(message).__name__, stamp.sender, [stamp.recipient], body)


def post_of(sack: Sack) -> Any:
    return msg.Post(content=array("B", ENCODER.encode(sack)))


def sack_of(post: Any) -> Sack:
    """An empty one, if a stranger has sent something else."""
    try:
        return _SACK_DECODER.decode(post.content)
    except UNREADABLE:
        return Sack([])
