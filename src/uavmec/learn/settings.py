"""The learners' settings, which `uavmec train --learn KEY=VALUE` changes."""

from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, model_validator

from uavmec.scenario.sections import Fraction, NotNegative, Number, Positive, Section

Size = Annotated[int, Field(strict=True, ge=1, le=10**8)]
Count = Annotated[int, Field(strict=True, ge=0)]
Width = Annotated[int, Field(strict=True, ge=1, le=4096)]
Layers = Annotated[tuple[Width, ...], Field(min_length=1, max_length=8)]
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
    """For every learner of the terminals."""

    learner: Literal["matd3", "dsac", "any"] = "matd3"
    worlds: Width = 64
    actor_layers: Layers = (64, 64)
    critic_layers: Layers = (64, 64)
    critic_rate: Positive = 5e-3
    discount: Discount = 0.9
    target_mix: Fraction = 0.05
    batch: Batch = 128
    replay: Size = 2_000_000
    updates_per_step: Updates = 1.0

    vary_sizes: StrictBool = False
    actor: Literal["shared", "central"] = "shared"
    critic: Literal["ranked", "joint"] = "ranked"
    twin_critics: StrictBool = True
    team_weight: Fraction = 0.5
    rank_softness: Positive = 0.1
    exploration_noise: NotNegative = 0.15
    target_noise: NotNegative = 0.05
    target_noise_clip: NotNegative = 0.1
    policy_delay: Size = 2
    critic_head_start: Count = 200
    target_entropy: Number = -2.0
    critic_updates: Count = 800
    probe_noise: Positive = 0.05
    probe_rate: Positive = 6e-3

    layer_norm: StrictBool = True
    orthogonalisation: Literal["parallel", "as-written", "off"] = "as-written"
    orthogonalisation_weight: NotNegative = 0.1
    anneal_penalty: StrictBool = True
    penalty_start: NotNegative = 0.1
    penalty_floor: NotNegative = 0.005
    penalty_decay_fraction: Positive = 0.2

    reward: Literal["huo", "cost"] = "huo"
    deferred_j_per_mb: NotNegative = 0.0
    throughput_gain: NotNegative = 0.05
    throughput_scale_mb: Positive = 10.0
    queue_gain: NotNegative = 0.001
    power_gain: NotNegative = 0.05
    compressed_cost_gain: NotNegative = 0.0
    compressed_cost_scale: Positive = 1.0

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.orthogonalisation != "off" and (self.learner == "dsac" or not self.twin_critics):
            raise ValueError("matd3.orthogonalisation needs MATD3's twin critics; set it to off")
        if self.learner == "any" and self.actor == "central":
            raise ValueError("matd3-any has one actor for all terminals; leave matd3.actor out")
        return self


class MfacSettings(LearnerSettings):
    """For every learner of the UAVs."""

    learner: Literal["mfac", "maac", "mfdqn"] = "mfac"
    worlds: Width = 32
    actor_layers: Layers = (128, 128)
    critic_layers: Layers = (128, 128)
    discount: Discount = 0.98
    batch: Batch = 256
    replay: Size = 500_000
    updates_per_step: Updates = 4.0

    inputs: Literal["all", "gu"] = "all"
    actor_loss: Literal["boltzmann", "gradient"] = "gradient"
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
    checkpoint_s: Positive = 60.0
    low_battery_fraction: Fraction = 0.1
    matd3: Matd3Settings = Matd3Settings()
    mfac: MfacSettings = MfacSettings()
