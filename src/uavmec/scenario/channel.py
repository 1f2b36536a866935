"""The keys of a scenario's channels, and of its scripted faults."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from uavmec.scenario.sections import Fraction, NotNegative, Number, Positive, Section, WithOptions

MAX_LISTED = 1_000  # buildings, interferers, failures or outages
# a, b, and the dB lost in and out of sight (Al-Hourani, Kandeepan and Lardner, 2014).
SIGHT_CURVES = {
    "suburban": (4.88, 0.43, 0.1, 21.0),
    "urban": (9.61, 0.16, 1.0, 20.0),
    "dense-urban": (12.08, 0.11, 1.6, 23.0),
    "high-rise": (27.23, 0.08, 2.3, 34.0),
}

Decibels = Annotated[float, Field(strict=True, ge=0, le=200)]
Slot = Annotated[int, Field(strict=True, ge=0, le=10**9)]


class Propagation(WithOptions):
    gain_at_1m_db: float = Field(strict=True, ge=-200, le=0)
    exponent: float = Field(strict=True, ge=1, le=8)
    shadowing_db: float = Field(strict=True, ge=0, le=30)
    rician_k_db: Annotated[float, Field(strict=True, ge=-100, le=100)] | None
    noise_dbm_per_hz: float = Field(strict=True, ge=-220, le=-50)
    shadowing_distance_m: Annotated[Positive, Field(ge=0.001)] | None = None
    shadowing_time_s: Annotated[Positive, Field(ge=0.001)] | None = None
    line_of_sight: str | tuple[Positive, Fraction, Decibels, Decibels] | None = None
    buildings_m: tuple[tuple[Number, Number, Number, Number, Positive], ...] = ()
    blocked_fraction: Fraction = 0.0
    blocked_s: Annotated[Positive, Field(ge=0.001)] = 5.0
    blockage_db: Decibels = 20.0
    interferers: tuple[tuple[Number, Number, NotNegative, NotNegative, Fraction], ...] = ()
    path_loss_log: Path | None = None

    @model_validator(mode="after")
    def _is_a_site(self) -> Self:
        if isinstance(self.line_of_sight, str) and self.line_of_sight not in SIGHT_CURVES:
            raise ValueError(
                f"line_of_sight is {self.line_of_sight[:40]!r}; give {', '.join(SIGHT_CURVES)}, "
                "or [a, b, dB in sight, dB out of sight]"
            )
        if max(len(self.buildings_m), len(self.interferers)) > MAX_LISTED:
            raise ValueError(f"buildings_m and interferers may list {MAX_LISTED:,} each")
        for building in self.buildings_m:
            if building[0] >= building[2] or building[1] >= building[3]:
                raise ValueError(
                    f"buildings_m has {list(building)}; write west, south, east, north, height"
                )
        return self


class Channel(Propagation):
    """These are of every message on the air, whatever its link."""

    loss: Fraction = 0.0
    duplication: Fraction = 0.0
    delay_s: Annotated[NotNegative, Field(le=3600)] = 0.0
    jitter_s: Annotated[NotNegative, Field(le=3600)] = 0.0


class UplinkChannel(Channel):
    interference: Fraction = 0.0


class Spell(Section):
    nodes: tuple[str, ...] = Field(min_length=1)
    from_slot: Slot
    to_slot: Slot | None = None

    def has(self, slot: int) -> bool:
        return self.from_slot <= slot and (self.to_slot is None or slot < self.to_slot)

    @model_validator(mode="after")
    def _lasts(self) -> Self:
        if self.to_slot is not None and self.to_slot <= self.from_slot:
            raise ValueError(f"a to_slot is {self.to_slot}; it must be after its from_slot")
        return self
