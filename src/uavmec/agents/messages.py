"""The protocol's messages. Each has a twin in uavmec_msgs, where the fields are explained."""

import math
from typing import NamedTuple

from msgspec import Struct, field

from uavmec.rollout.follower import Standing
from uavmec.worlds.figures import Terms


class Stamp(NamedTuple):
    sender: str = ""
    recipient: str = ""
    boot_id: int = 0
    slot: int = 0
    sequence: int = 0
    auth: bytes = b""
    phase: int = 0


class Segment(NamedTuple):
    task: int
    offset_mb: float
    mb: float
    task_mb: float
    born_slot: int


class Mark(NamedTuple):
    leg: str
    node: str
    tick: int


class Piece(NamedTuple):
    task: int
    job: int
    handler: str
    size: int
    offset: int
    content: bytes
    born_slot: int
    expires_tick: int
    marks: list[Mark]


class Counts(Struct, gc=False):
    late_messages: int = 0
    refused_messages: int = 0
    unauthentic_messages: int = 0
    jobs_answered: int = 0
    jobs_failed: int = 0
    jobs_resent: int = 0
    repeated_mb: float = 0.0


class Message(Struct, kw_only=True, array_like=True, gc=False):
    stamp: Stamp = Stamp()


class Gains(Message):
    gains: list[float]
    position_m: list[float]


class Arrivals(Message):
    task_mb: list[float]
    task_gcycles: list[float]


class Bid(Message):
    score: float
    gain: float
    backlog_mb: float
    virtual_local_mb: float
    virtual_uav_mb: float
    east_m: float
    north_m: float
    weight: float = 0.0
    job_mb: float = 0.0
    bound: bool = False


class Pressure(Message):
    virtual_uav_mb: float


class Admission(Message):
    terminals: list[int]


class Grant(Message):
    local_mb: float
    offload_mb: float
    power_w: float
    share: float


class Work(Message):
    transfer: int
    oldest_open: int
    owner: int
    mb: float
    segments: list[Segment]
    pieces: list[Piece] = field(default_factory=list)
    first_tick: int = 0
    for_boot: int = 0


class Ack(Message):
    transfer: int
    held: bool = True


class Custody(Message):
    jobs: list[int]


class Answer(Message):
    job: int
    owner: int
    ran_on: str
    output: bytes
    error: str
    detail: str
    handler_s: float
    marks: list[Mark]


class Receipt(Message):
    jobs: list[int]


class Holdings(Message):
    admitting: bool
    terminals: list[int]
    held_mb: list[float]
    least_weight: float = 0.0


class LongestQueue(Message):
    east_m: float
    north_m: float
    backlog_mb: float


class Intent(Message):
    east_m: float
    north_m: float
    heading_rad: float
    distance_m: float
    may_detour: bool
    berth_m: float = 0.0


class Beacon(Message):
    position_m: list[float]
    action: list[int]


class Request(Message):
    pass


class Share(Message):
    band: float
    cpu: float


class Telemetry(Message):
    terms: Terms = field(default_factory=Terms)
    totals: Terms = field(default_factory=Terms)
    observation: list[float] = field(default_factory=list)
    action: list[float] = field(default_factory=list)
    gains: list[float] = field(default_factory=list)
    policy_version: str = ""
    position_m: list[float] = field(default_factory=list)
    finished: list[Segment] = field(default_factory=list)
    dropped: list[Segment] = field(default_factory=list)
    queued_mb: float = 0.0
    open_transfers: list[int] = field(default_factory=list)
    open_mb: list[float] = field(default_factory=list)
    accepted_transfers: list[int] = field(default_factory=list)
    senders: list[int] = field(default_factory=list)
    received_mb: list[float] = field(default_factory=list)
    recipients: list[int] = field(default_factory=list)
    delivered_mb: list[float] = field(default_factory=list)
    first_slot: int = 0
    counts: Counts = field(default_factory=Counts)
    sent_to: list[str] = field(default_factory=list)
    battery_fraction: float = math.nan
    away: bool = False
    flight: str = ""
    standing: Standing = field(default_factory=Standing)


class Recall(Message):
    slots: list[int]


class Command(Message):
    content: bytes
    successions: bytes


class Parcel(Message):
    version: str
    package: bytes


class Barrier(Message):
    tick: int
    readings: int
    first_tick: int = 0


class Ready(Message):
    tick: int


# From a node's own radio and applications. All other messages cross the air.
READINGS = (Gains, Arrivals)
BROADCASTS = (Holdings, LongestQueue, Intent, Beacon)
