"""The learners' settings, which `uavmec train --learn KEY=VALUE` changes."""

from typing import Annotated, Literal

from pydantic import Field

from uavmec.scenario.schema import NotNegative, Positive, Section

Size = Annotated[int, Field(strict=True, ge=1, le=10**8)]
Width = Annotated[int, Field(strict=True, ge=1, le=4096)]
Layers = Annotated[tuple[Width, ...], Field(min_length=1, max_length=8)]
Fraction = Annotated[float, Field(strict=True, ge=0, le=1)]


class LearnerSettings(Section):
    actor_layers: Layers
    critic_layers: Layers
    actor_rate: Positive
    critic_rate: Positive
    final_rate_fraction: Fraction = 0.05
    discount: float = Field(strict=True, ge=0, lt=1)
    target_mix: Fraction
    batch: Size
    replay: Size
    updates_per_step: Positive
    warm_start: bool


class Matd3Settings(LearnerSettings):
    actor_layers: Layers = (64, 64)
    critic_layers: Layers = (64, 64)
    actor_rate: Positive = 1e-3
    critic_rate: Positive = 2e-3
    discount: float = Field(0.9, strict=True, ge=0, lt=1)
    target_mix: Fraction = 0.02
    batch: Size = 128
    replay: Size = 200_000
    updates_per_step: Positive = 1.0
    warm_start: bool = False

    critic: Literal["ranked", "joint"] = "ranked"
    team_weight: Fraction = 0.5
    rank_softness: Positive = 0.1
    exploration_noise: NotNegative = 0.15
    layer_norm: bool = True
    orthogonalisation: Literal["parallel", "as-written", "off"] = "parallel"
    orthogonalisation_weight: NotNegative = 0.01
    anneal_penalty: bool = True
    penalty_start: NotNegative = 0.1
    penalty_floor: NotNegative = 0.005
    penalty_decay_fraction: Positive = 0.2
    target_noise: NotNegative = 0.05
    target_noise_clip: NotNegative = 0.1
    policy_delay: Size = 2
    reward: Literal["huo", "cost"] = "huo"
    throughput_gain: NotNegative = 0.05
    throughput_scale_mb: Positive = 10.0
    queue_gain: NotNegative = 0.001
    power_gain: NotNegative = 0.05
    compressed_cost_gain: NotNegative = 0.0
    compressed_cost_scale: Positive = 100.0


class MfacSettings(LearnerSettings):
    actor_layers: Layers = (128, 128)
    critic_layers: Layers = (128, 128)
    actor_rate: Positive = 1e-3
    critic_rate: Positive = 2e-3
    discount: float = Field(0.98, strict=True, ge=0, lt=1)
    target_mix: Fraction = 0.02
    batch: Size = 256
    replay: Size = 500_000
    updates_per_step: Positive = 4.0
    warm_start: bool = False

    inputs: Literal["all", "gu"] = "all"
    temperature_start: Positive = 0.2
    temperature_end: Positive = 0.01
    random_actions: Fraction = 0.03
    teacher_bonus: NotNegative = 0.0
    stop_after_updates: Size = 50_000
    stop_actor_gradient: NotNegative = 1e-3
    stop_critic_gradient: NotNegative = 5e-3


class Settings(Section):
    worlds: Annotated[int, Field(strict=True, ge=1, le=4096)] = 32
    validation_episodes: Size = 64
    validations: Size = 20
    matd3: Matd3Settings = Matd3Settings()
    mfac: MfacSettings = MfacSettings()
