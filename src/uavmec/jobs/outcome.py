"""What an application gets back, and what it may ask."""

import math
from typing import Literal, NamedTuple, cast, get_args

MAX_BYTES = 4_000_000  # of a payload, and of an output
MAX_NAME_LETTERS = 64
MAX_OPEN_JOBS, MAX_OPEN_BYTES = 256, 32_000_000  # at a terminal
MAX_DEADLINE_S = 1e6
USUAL_TIMEOUT_S = 30.0  # of a handler
USUAL_DEADLINE_SLOTS = 3_600  # so that even a swarm that computes nothing gives an outcome

Reason = Literal[
    "full",
    "invalid",
    "unknown_handler",
    "handler_failed",
    "handler_timeout",
    "deadline",
    "cancelled",
    "terminal_lost",
]


class Leg(NamedTuple):
    name: str
    node: str
    seconds: float


class JobResult(NamedTuple):
    output: bytes
    ran_on: str
    legs: tuple[Leg, ...]  # in the swarm's time, end to end
    handler_s: float  # by the wall clock
    attempts: int


class JobError(Exception):
    """A job has no result. `reason` is for programs, and the text for people."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = cast(Reason, reason if reason in get_args(Reason) else "handler_failed")
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}"


def check_job(payload: bytes, deadline_s: float | None) -> None:
    if len(payload) > MAX_BYTES:
        raise JobError(
            "invalid", f"the payload has {len(payload):,} bytes, over the limit of {MAX_BYTES:,}"
        )
    if deadline_s is not None and (math.isnan(deadline_s) or not 0 < deadline_s <= MAX_DEADLINE_S):
        raise JobError(
            "invalid", f"deadline_s is {deadline_s}; give above 0 and up to {MAX_DEADLINE_S:,.0f}"
        )
