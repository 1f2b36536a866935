"""The table's rows. A target is the worst figure that will do, and then the one to aim for."""

from typing import NamedTuple

Target = tuple[float, float | None]


class Row(NamedTuple):
    what: str
    ours: str = ""
    beside: str = ""
    ratio: str = ""
    target: str = ""

    def line(self) -> str:
        return f"| {' | '.join(self)} |"


def number(value: float) -> str:
    """To three digits, which is more than a run repeats."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"


def faster(
    what: str, unit: str, rate: float, peer: str, peer_rate: float, target: Target | None = None
) -> Row:
    ratio = rate / peer_rate
    beside = f"{peer}: {number(peer_rate)}"
    return Row(what, f"{number(rate)} {unit}", beside, number(ratio), _verdict(ratio, target, 1))


def costs(what: str, amount: float, unit: str, target: Target | None = None, more: str = "") -> Row:
    return Row(what, f"{number(amount)} {unit}{more}", target=_verdict(amount, target, -1))


def _verdict(figure: float, target: Target | None, better: int) -> str:
    return ", ".join(
        f"{number(one)}{'' if better * figure >= better * one else ' (missed)'}"
        for one in target or ()
        if one
    )
