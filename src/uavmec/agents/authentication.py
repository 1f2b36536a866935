"""The tag that shows which node telemetry is from. It covers all that a verdict rests on."""

import hmac
import json
import struct
from operator import attrgetter

from uavmec.agents.messages import Telemetry
from uavmec.rollout.evidence import Report
from uavmec.worlds.figures import TERM_NAMES

_TERMS = attrgetter(*TERM_NAMES)
_STANDING = attrgetter("counter", "until_slot", "held", "faults", "shadowed", "refusal")


def telemetry_tag(key: bytes, telemetry: Telemetry) -> bytes:
    stamp, action = telemetry.stamp, telemetry.action
    numbers = *_TERMS(telemetry.terms), *telemetry.observation, *action
    words = stamp.sender, stamp.slot, telemetry.policy_version, telemetry.away, len(action)
    text = json.dumps([*words, *_STANDING(telemetry.standing)])
    return hmac.digest(key, text.encode() + struct.pack(f"<{len(numbers)}d", *numbers), "sha256")


def as_report(telemetry: Telemetry) -> Report:
    stamp, version = telemetry.stamp, telemetry.policy_version if telemetry.action else ""
    return Report(
        stamp.sender, stamp.slot, telemetry.terms, version, telemetry.away, telemetry.standing
    )
