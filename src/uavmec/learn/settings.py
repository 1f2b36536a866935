"""The learners' settings, which `uavmec train --learn KEY=VALUE` changes."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool

from uavmec.errors import UserError
from uavmec.scenario.schema import NotNegative, Positive, Section
from uavmec.scenario.settings import Setting, flatten, parse_yaml, split_pair, validate

Size = Annotated[int, Field(strict=True, ge=1, le=10**8)]
Width = Annotated[int, Field(strict=True, ge=1, le=4096)]
Layers = Annotated[tuple[Width, ...], Field(min_length=1, max_length=8)]
Fraction = Annotated[float, Field(strict=True, ge=0, le=1)]
Discount = Annotated[float, Field(strict=True, ge=0, lt=1)]
Batch = Annotated[int, Field(strict=True, ge=2, le=65_536)]
Updates = Annotated[float, Field(strict=True, gt=0, le=1000)]


class LearnerSettings(Section):
    worlds: Width
    actor_layers: Layers
    critic_layers: Layers
    actor_rate: Positive = 1e-3
    critic_rate: Positive = 2e-3
    final_rate_fraction: Fraction = 0.05
    discount: Discount
    target_mix: Fraction = 0.02
    batch: Batch
    replay: Size  # in single agents' transitions
    updates_per_step: Updates
    overload_ratio: Positive = 2.0
    warm_start: StrictBool = False


class Matd3Settings(LearnerSettings):
    worlds: Width = 64
    actor_layers: Layers = (64, 64)
    critic_layers: Layers = (64, 64)
    critic_rate: Positive = 5e-3
    discount: Discount = 0.9
    target_mix: Fraction = 0.05
    batch: Batch = 128
    replay: Size = 2_000_000
    updates_per_step: Updates = 1.0

    critic: Literal["ranked", "joint"] = "ranked"
    team_weight: Fraction = 0.5
    rank_softness: Positive = 0.1
    exploration_noise: NotNegative = 0.15
    target_noise: NotNegative = 0.05
    target_noise_clip: NotNegative = 0.1
    policy_delay: Size = 2
    critic_head_start: Annotated[int, Field(strict=True, ge=0)] = 200

    layer_norm: StrictBool = True
    orthogonalisation: Literal["parallel", "as-written", "off"] = "as-written"
    orthogonalisation_weight: NotNegative = 0.1
    anneal_penalty: StrictBool = True
    penalty_start: NotNegative = 0.1
    penalty_floor: NotNegative = 0.005
    penalty_decay_fraction: Positive = 0.2

    reward: Literal["huo", "cost"] = "huo"
    throughput_gain: NotNegative = 0.05
    throughput_scale_mb: Positive = 10.0
    queue_gain: NotNegative = 0.001
    power_gain: NotNegative = 0.05
    compressed_cost_gain: NotNegative = 0.0
    compressed_cost_scale: Positive = 1.0


class MfacSettings(LearnerSettings):
    worlds: Width = 32
    actor_layers: Layers = (128, 128)
    critic_layers: Layers = (128, 128)
    discount: Discount = 0.98
    batch: Batch = 256
    replay: Size = 500_000
    updates_per_step: Updates = 4.0

    inputs: Literal["all", "gu"] = "all"
    temperature_start: Positive = 0.2
    temperature_end: Positive = 0.01
    random_actions: Fraction = 0.03
    approach_bonus: NotNegative = 1.0
    overload_reward_per_mb: NotNegative = 0.05
    stop_after_updates: Size = 50_000
    stop_actor_gradient: NotNegative = 1e-3
    stop_critic_gradient: NotNegative = 5e-3


class Settings(Section):
    validation_episodes: Size = 128
    validations: Size = 20
    low_battery_fraction: Fraction = 0.1
    matd3: Matd3Settings = Matd3Settings()
    mfac: MfacSettings = MfacSettings()


_NO_ALN, _NO_RO = {"matd3.layer_norm": False}, {"matd3.orthogonalisation": "off"}
_NO_ANNEALING = {"matd3.anneal_penalty": False}
# Each name is a learner and what it changes of that learner's settings.
ALGORITHMS: dict[str, dict[str, dict[str, Any]]] = {
    "matd3": {
        "matd3-all": {},
        "matd3": _NO_ALN | _NO_RO | _NO_ANNEALING,
        "matd3-aln": _NO_RO | _NO_ANNEALING,
        "matd3-ro": _NO_ALN | _NO_ANNEALING,
        "matd3-beta": _NO_ALN | _NO_RO,
    },
    "mfac": {
        "mfac": {},
        "mfac-paper": {
            "mfac.inputs": "gu",
            "mfac.actor_layers": (1024, 512, 256),
            "mfac.critic_layers": (1024, 512, 256, 128),
            "mfac.discount": 0.95,
            "mfac.target_mix": 0.002,
            "mfac.batch": 128,
            "mfac.replay": 20_000,
            "mfac.worlds": 1,
            "mfac.updates_per_step": 1,
            "mfac.final_rate_fraction": 1,
        },
    },
}
# This critic must learn top-K itself, which takes more width, more noise and a slower actor.
_JOINT_CRITIC_DEFAULTS = {
    "matd3.critic_layers": (128, 128),
    "matd3.critic_rate": 2e-3,
    "matd3.actor_rate": 2e-4,
    "matd3.critic_head_start": 500,
    "matd3.team_weight": 0.3,
    "matd3.exploration_noise": 0.4,
}
_LEARNERS_OF_KIND = {"access": ("matd3",), "fleet": ("mfac",), "swarm": ("matd3", "mfac")}
_DEFAULTS_OF_KIND: dict[str, dict[str, Any]] = {
    "access": {},
    "fleet": {},
    "swarm": {
        "matd3.worlds": 128,
        "matd3.updates_per_step": 2,
        "matd3.discount": 0.95,
        "matd3.team_weight": 0.2,
        "mfac.worlds": 128,
        "mfac.updates_per_step": 8,
        "mfac.discount": 0.85,
        "mfac.temperature_start": 0.05,
        "mfac.temperature_end": 0.003,
    },
}


def load_settings(
    kind: str, algorithm: str | None, pairs: Iterable[str] = ()
) -> tuple[str, Settings]:
    """The algorithm's full name and the settings. In `swarm`, `+` joins a name for each kind."""
    learners = _LEARNERS_OF_KIND[kind]
    chosen = {learner: next(iter(ALGORITHMS[learner])) for learner in learners}
    owners = {name: learner for learner in learners for name in ALGORITHMS[learner]}
    for name in algorithm.split("+") if algorithm else ():
        if name not in owners:
            raise UserError(
                f"--algo {name} does not train {kind}; choose from: {', '.join(owners)}"
            )
        chosen[owners[name]] = name
    values = {key: one.value for key, one in flatten(Settings().model_dump(), "", None)}
    values |= _DEFAULTS_OF_KIND[kind]
    for learner, name in chosen.items():
        values |= ALGORITHMS[learner][name]
    usable = [key for key in values if "." not in key or key.split(".")[0] in learners]
    stated: dict[str, Setting] = {}
    for pair in pairs:
        key, text = split_pair(pair, "--learn")
        stated.update(flatten({key: parse_yaml(text, f"--learn {key}")}, "--learn", usable))
    if "matd3.critic" in stated and stated["matd3.critic"].value == "joint":
        values |= _JOINT_CRITIC_DEFAULTS
    settings = {key: Setting(value, "the default") for key, value in values.items()} | stated
    return "+".join(chosen.values()), validate(Settings, settings, "--learn")
