"""What the ground tells every node: the whole wanted state, so that the newest is all it needs."""

import random
from functools import lru_cache
from typing import Literal

from uavmec.policy.bundle import Role
from uavmec.rollout.shelf import Record

MAX_DIRECTIVE_BYTES = 100_000
Stage = Literal["gate", "shadow", "canary", "trial"]


class Release(Record):
    version: str
    digest: str = ""  # of its package; a rule has none
    size: int = 0
    since: int = 0  # the command that put it in place. A node that rejected it never retries that

    def matches(self, version: str, since: int) -> bool:
        return (self.version, self.since) == (version, since)


class Lineup(Record):
    stable: Release
    fallback: Release | None = None  # the stable version before

    def releases(self) -> list[Release]:
        return [self.stable, self.fallback] if self.fallback else [self.stable]


class Trial(Record):
    """From `from_slot` on, pairs of blocks: one with each version, in random order."""

    role: Role
    candidate: Release
    stage: Stage
    cohort: tuple[str, ...] = ()
    from_slot: int = 0
    block_slots: int
    seed: int = 0

    def candidate_block(self, slot: int) -> bool:
        block = (slot - self.from_slot) // self.block_slots
        return block >= 0 and block % 2 == _candidates_place(self.seed, block // 2)

    def obeyed(self, node: str, slot: int) -> bool:
        takes_part = self.stage == "trial" or (self.stage == "canary" and node in self.cohort)
        return takes_part and self.candidate_block(slot)


class Directive(Record):
    counter: int  # rises with each command, whatever becomes of the versions
    lineups: dict[Role, Lineup]
    trial: Trial | None = None
    until_slot: int = 0  # a trial lapses here, unless the ground is there to renew it

    def releases(self, role: Role) -> list[Release]:
        lineup, trial = self.lineups.get(role), self.trial
        tried = [trial.candidate] if trial and trial.role == role else []
        return lineup.releases() + tried if lineup else []


@lru_cache(maxsize=64)
def _candidates_place(seed: int, pair: int) -> int:
    return int(random.Random(f"{seed} {pair}").random() < 0.5)
