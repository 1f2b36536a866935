"""The tag that shows which node telemetry is from. It covers what verdicts and training use."""

import hmac
import json
import struct
from itertools import chain
from operator import attrgetter

from uavmec.agents.messages import Telemetry
from uavmec.rollout.evidence import Report
from uavmec.worlds.figures import TERM_NAMES

_TERMS = attrgetter(*TERM_NAMES)
_STANDING = attrgetter("counter", "until_slot", "held", "faults", "shadowed", "refusal")


def telemetry_tag(key: bytes, telemetry: Telemetry) -> bytes:
    stamp = telemetry.stamp
    lists = telemetry.observation, telemetry.action, telemetry.gains, telemetry.position_m
    numbers = *_TERMS(telemetry.terms), *chain(*lists)
    words = stamp.sender, stamp.slot, telemetry.policy_version, telemetry.away, *map(len, lists)
    text = json.dumps([*words, *_STANDING(telemetry.standing)])
    return hmac.digest(key, text.encode() + struct.pack(f"<{len(numbers)}d", *numbers), "sha256")


def as_report(telemetry: Telemetry) -> Report:
    stamp, version = telemetry.stamp, telemetry.policy_version if telemetry.action else ""
    return Report(
        stamp.sender, stamp.slot, telemetry.terms, version, telemetry.away, telemetry.standing
    )
