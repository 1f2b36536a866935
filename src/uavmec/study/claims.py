"""A paper's claims, and the rule that judges them."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike

from uavmec.study.report import Report, Table, shown, shown_change
from uavmec.study.statistics import Estimate, estimate, paired_ratio

HOLDS, FAILS, UNCLEAR = "holds", "does not hold", "unclear"
RULE = (
    "A claim holds if our whole 95% interval reaches the claimed figure, or the near end of a "
    "claimed range. It does not hold if none of the interval does. It is unclear if the interval "
    "spans that figure, if a learner in it is undertrained, or if the figures cannot be compared."
)


@dataclass(frozen=True)
class Claim:
    figure: str  # the paper's
    subject: str
    claimed: str
    found: Estimate
    shown: str
    accepted: tuple[float, float]  # the values of `found` that bear it out
    methods: Sequence[str]
    caveat: str = ""  # why no measurement of ours can settle it

    def verdict(self, undertrained: Collection[str]) -> tuple[str, str]:
        """With the reason, where the interval alone does not give it."""
        low, high = self.accepted
        if self.caveat:
            return UNCLEAR, self.caveat
        if unready := [method for method in self.methods if method in undertrained]:
            return UNCLEAR, f"undertrained: {', '.join(unready)}"
        if low < self.found.low and self.found.high < high:
            return HOLDS, ""
        if self.found.high <= low or self.found.low >= high:
            return FAILS, ""
        return UNCLEAR, "" if math.isfinite(self.found.low) else "no interval"


def change(
    figure: str,
    subject: str,
    claimed_percent: float | tuple[float, float] | str,
    pair: tuple[ArrayLike, ArrayLike],
    methods: Sequence[str],
) -> Claim:
    """That the pair's first differs from its second by a percentage, or is "lower" or "higher".

    A range of percentages names the end nearer to 0 first.
    """
    if isinstance(claimed_percent, str):
        text, least, falls = claimed_percent, 0.0, claimed_percent == "lower"
    else:
        ends = claimed_percent if isinstance(claimed_percent, tuple) else (claimed_percent,)
        text = " to ".join(f"{end:+g}%" if end else "0" for end in ends)
        least, falls = ends[0], ends[-1] < 0.0
    edge, ratio = 1.0 + least / 100.0, paired_ratio(*pair)
    accepted = (-math.inf, edge) if falls else (edge, math.inf)
    return Claim(figure, subject, text, ratio, shown_change(ratio), accepted, methods)


def level(
    figure: str,
    subject: str,
    claimed: str,
    accepted: tuple[float, float],
    values: ArrayLike,
    methods: Sequence[str],
    caveat: str = "",
) -> Claim:
    found = estimate(values)
    return Claim(figure, subject, claimed, found, shown(found), accepted, methods, caveat)


def add_claims(report: Report, claims: Sequence[Claim], undertrained: Collection[str]) -> None:
    rows, listed = [], []
    for claim in claims:
        verdict, reason = claim.verdict(undertrained)
        rows.append([claim.figure, claim.subject, claim.claimed, claim.shown, verdict, reason])
        about = {"figure": claim.figure, "subject": claim.subject, "claimed": claim.claimed}
        judged = {"ours": claim.shown, "verdict": verdict, "reason": reason}
        listed.append(about | judged | claim.found.as_json())
    verdicts = [row[4] for row in rows]
    counts = ", ".join(f"{name}: {verdicts.count(name)}" for name in (HOLDS, FAILS, UNCLEAR))
    header = ["Fig.", "claim", "claimed", "ours, with its 95% interval", "verdict", "why"]
    report.tables.insert(0, Table(f"The paper's claims ({counts})", header, rows, RULE))
    report.sheets["claims"] = report.figures["claims"] = listed
