"""How a candidate is tried (`rollout start --set`), and how one is trained (`up --live`)."""

from collections.abc import Iterable
from typing import Annotated, Self

from pydantic import Field, StrictBool, model_validator

from uavmec.policy.bundle import Role
from uavmec.scenario.sections import NotNegative, Positive, Section
from uavmec.scenario.settings import Model, flatten, parse_yaml, split_pair, validate

Count = Annotated[int, Field(strict=True, ge=1, le=10_000)]
Chance = Annotated[float, Field(strict=True, gt=0, le=0.5)]


class TrialSettings(Section):
    gate: StrictBool = True
    gate_tolerance: NotNegative = 0.05
    shadow_slots: Count = 10
    cohort_fraction: Annotated[float, Field(strict=True, gt=0, le=1)] = 0.2
    canary_pairs: Count = 2
    canary_tolerance: Positive = 0.25
    block_slots: Count = 10
    burn_in_slots: Annotated[int, Field(strict=True, ge=0)] = 3
    max_pairs: Count = 100
    false_promotion: Chance = 0.01
    false_rollback: Chance = 0.04
    least_gain: NotNegative = 0.005
    futile_gain: Positive = 0.03
    guardrail: Positive = 0.25
    harm_budget_slots: Positive = 30.0

    @model_validator(mode="after")
    def _leaves_slots_to_measure(self) -> Self:
        if self.burn_in_slots >= self.block_slots:
            raise ValueError("burn_in_slots must be below block_slots")
        return self


# A flight policy starts each block where the other one left the UAVs.
_FLIGHT = {
    "block_slots": 100,
    "burn_in_slots": 50,
    "max_pairs": 50,
    "canary_tolerance": 0.5,
    "harm_budget_slots": 300.0,
}


class LiveSettings(Section):
    window_slots: Annotated[int, Field(strict=True, ge=300, le=100_000)] = 600
    kept_slots: Annotated[int, Field(strict=True, ge=300, le=100_000)] = 1200
    steps: Count = 200
    least_gain: NotNegative = 0.015
    explore: StrictBool = True
    promote: StrictBool = True


def trial_settings(role: Role, pairs: Iterable[str] = ()) -> TrialSettings:
    return _changed(TrialSettings, _FLIGHT if role == "uav" else {}, pairs, "--set")


def live_settings(pairs: Iterable[str]) -> LiveSettings:
    return _changed(LiveSettings, {}, pairs, "--live")


def _changed(model: type[Model], own: dict[str, float], pairs: Iterable[str], option: str) -> Model:
    usual = model().model_dump() | own
    settings = dict(flatten(usual, "the default", None))
    for pair in pairs:
        key, text = split_pair(pair, option)
        settings.update(flatten({key: parse_yaml(text, f"{option} {key}")}, option, list(usual)))
    return validate(model, settings, option)
