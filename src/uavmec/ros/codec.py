"""Between the agents' messages and their twins in uavmec_msgs, field by field of the same name."""

import typing
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import msgspec
from uavmec_msgs import msg

from uavmec.agents import messages

Convert = Callable[[Any], Any]
# A Frame has one list for each kind of message that crosses the air.
_FRAME_LISTS: dict[str, str] = {
    slot_type.value_type.name: name
    for name, slot_type in zip(
        msg.Frame.get_fields_and_field_types(), msg.Frame.SLOT_TYPES, strict=True
    )
}


def encode(message: object) -> Any:
    kind: Any = type(message)
    return _converters(kind)[0](message)


def decode(ros_message: Any) -> messages.Message:
    kind = getattr(messages, type(ros_message).__name__)
    return typing.cast(messages.Message, _converters(kind)[1](ros_message))


def pack(contents: Iterable[messages.Message]) -> Any:
    frame = msg.Frame()
    for message in contents:
        getattr(frame, _FRAME_LISTS[type(message).__name__]).append(encode(message))
    return frame


def unpack(frame: Any) -> list[messages.Message]:
    """In the order of the frame's lists, of which the barriers' come last."""
    return [decode(item) for name in _FRAME_LISTS.values() for item in getattr(frame, name)]


@cache
def _converters(kind: Any) -> tuple[Convert, Convert]:
    """To ROS and back, for a type from the messages' annotations."""
    if typing.get_origin(kind) is list:
        (item,) = typing.get_args(kind)
        if not _is_record(item):
            return list, list
        to_ros, from_ros = _converters(item)
        return (lambda items: [*map(to_ros, items)]), (lambda items: [*map(from_ros, items)])
    if not _is_record(kind):
        return kind, kind
    twin = getattr(msg, kind.__name__)
    fields = [(name, *_converters(hint)) for name, hint in typing.get_type_hints(kind).items()]
    return (
        lambda own: twin(**{name: out(getattr(own, name)) for name, out, _ in fields}),
        lambda ros: kind(**{name: back(getattr(ros, name)) for name, _, back in fields}),
    )


def _is_record(kind: Any) -> bool:
    return issubclass(kind, msgspec.Struct | tuple)
