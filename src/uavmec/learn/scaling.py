"""Input scaling, which is exported as the first part of each actor's graph."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from uavmec.physics import layout
from uavmec.scenario import derived
from uavmec.scenario.schema import EdgeScenario, FleetScenario, FlyingScenario

_LINEAR_LIMIT = 8.0


def _log1p(values: Tensor) -> Tensor:
    # In float32 a row's logarithm can depend on its place in the batch, and so could an admission.
    return torch.log(values.double() + 1.0).float()


class TerminalScaling(nn.Module):
    """H39 as spectral efficiencies at full power, and queues on log and linear scales."""

    inputs: tuple[str, ...] = layout.TERMINAL_OBSERVATION
    size = 10
    factors: Tensor
    centres: Tensor

    def __init__(self, scenario: EdgeScenario) -> None:
        super().__init__()
        access = derived.access(scenario)
        power_w = max(scenario.terminals.max_power_w, 1e-6)
        snr_per_gain = [
            power_w / (access.link.noise_w_per_mhz * uplink.bandwidth_mhz)
            for uplink in (access.uav_uplink, access.bs_uplink)
        ]
        self.per_mb = 1.0 / scenario.lyapunov.queue_threshold_mb
        self.register_buffer("factors", torch.tensor([*snr_per_gain, *[4.0 * self.per_mb] * 4]))
        self.register_buffer("centres", torch.tensor([3.0, 3.0, 1.0, 0.5, 0.5, 0.5]))

    def forward(self, fields: Tensor) -> Tensor:
        logs = _log1p(fields * self.factors) - self.centres
        linear = (fields[..., 2:] * self.per_mb).clamp(max=_LINEAR_LIMIT)
        return torch.cat([logs, linear], dim=-1)


class WeightScaling(TerminalScaling):
    """H39, the BS's places for each terminal, and last the two weights of `max-weight`."""

    inputs = (*layout.TERMINAL_OBSERVATION, "bs_places", "uav_weight", "bs_weight")
    size = 13

    def forward(self, fields: Tensor) -> Tensor:
        places = (10.0 * fields[..., 6:7]).clamp(max=3.0) - 1.0
        weights = fields[..., 7:] * (2.0 * self.per_mb) ** 2
        squeezed = weights.sign() * _log1p(weights.abs()) - 1.0
        return torch.cat([super().forward(fields[..., :6]), places, squeezed], dim=-1)


class UavScaling(nn.Module):
    """Each input on the scale of its scenario, and each offset as directions and a log range."""

    factors: Tensor
    centres: Tensor
    amounts: Tensor
    easts: Tensor
    norths: Tensor

    def __init__(self, scenario: FlyingScenario, inputs: Sequence[str]) -> None:
        super().__init__()
        ranges = _ranges(scenario)
        low, high = torch.tensor([ranges.get(name, (-1.0, 1.0)) for name in inputs]).T
        self.register_buffer("centres", (high + low) / 2.0)
        self.register_buffer("factors", 2.0 / (high - low).clamp(min=1e-6))
        amounts = [i for i, name in enumerate(inputs) if name.endswith("_mb") or "range" in name]
        easts = [i for i, name in enumerate(inputs) if name.endswith("_east_m")]
        self.register_buffer("amounts", torch.tensor(amounts, dtype=torch.int64))
        self.register_buffer("easts", torch.tensor(easts, dtype=torch.int64))
        self.register_buffer("norths", self.easts + 1)
        self.range_column = inputs.index("gbs_range_m") if easts else None
        self.size = len(inputs) + len(amounts) + (5 * len(easts) + 2 if easts else 0)

    def forward(self, fields: Tensor, move_m: Tensor, reach_m: Tensor) -> Tensor:
        scaled = (fields - self.centres) * self.factors
        parts = [scaled.clamp(-_LINEAR_LIMIT, _LINEAR_LIMIT)]
        parts.append(_log1p(5.0 * (scaled[:, self.amounts] + 1.0).clamp(min=0.0)) - 1.5)
        if self.range_column is not None:
            east, north = fields[:, self.easts] / move_m, fields[:, self.norths] / move_m
            moves = (east * east + north * north).double().sqrt().float()
            for softness in (0.05, 1.0):
                parts += [east / (moves + softness), north / (moves + softness)]
            parts.append(_log1p(2.0 * moves) - 1.5)
            # Crossing into a GBS's reach is the sharpest edge in what a UAV can gain.
            column = self.range_column
            outside = (fields[:, column : column + 1] - reach_m) / move_m
            parts += [outside.clamp(-2.0, 2.0), (outside * 50.0).clamp(-1.0, 1.0)]
        return torch.cat(parts, dim=-1)


def _ranges(scenario: FlyingScenario) -> dict[str, tuple[float, float]]:
    """The usual span of each input that is not already near ±1."""
    side_m, neighbour_m = scenario.area_m, max(scenario.flight.neighbour_m, 1.0)
    ranges = {
        "east_m": (0.0, side_m),
        "north_m": (0.0, side_m),
        "battery_j": (0.0, scenario.uavs.battery_j),
        "gbs_range_m": (0.0, side_m / math.sqrt(len(scenario.gbs.positions_m))),
        "neighbour_east_m": (-neighbour_m, neighbour_m),
        "neighbour_north_m": (-neighbour_m, neighbour_m),
    }
    if isinstance(scenario, FleetScenario):
        tasks = scenario.tasks
        for name, (low, high) in (("task_mb", tasks.size_mb), ("task_gcycles", tasks.work_gcycles)):
            ranges[name] = (min(low, high / 2.0), high)
        return ranges
    queue_mb = 4.0 * scenario.lyapunov.queue_threshold_mb
    served = scenario.terminals.count / scenario.uavs.count
    ranges |= {name: (-side_m / 2.0, side_m / 2.0) for name in layout.DEMAND if name.endswith("_m")}
    return ranges | {
        "task_mb": (0.0, queue_mb),
        "task_gcycles": (0.0, queue_mb * scenario.cycles_per_bit / 1e3),
        "demand_mb": (0.0, queue_mb * served / 2.0),
        "longest_mb": (0.0, queue_mb),
        "bids_heard": (0.0, 2.0 * served),
    }
