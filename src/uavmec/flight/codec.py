"""MAVLink's bytes, for the client and the stand-in alike."""

from typing import Any

from pymavlink.dialects.v20 import common as mavlink


def make_codec(out: Any, system: int, component: int) -> Any:
    """`out` has a `write`. The parser skips what it cannot read."""
    codec = mavlink.MAVLink(out, system, component)
    codec.robust_parsing = True
    return codec
