"""A policy of your own.

uavmec compare access --methods examples/my_policy.py:BacklogTimesRate,shipped
"""

import numpy as np


class BacklogTimesRate:
    def __init__(self, scenario):
        noise_w_per_mhz = 10 ** (scenario.channel.noise_dbm_per_hz / 10 + 3)
        self.snr_per_gain = scenario.terminals.max_power_w / noise_w_per_mhz

    def score(self, fields):
        """`fields` has an array for each name, with an entry for each terminal."""
        gains = np.column_stack([fields["uav_gain"], fields["bs_gain"]])
        return fields["backlog_mb"][:, None] * np.log1p(self.snr_per_gain * gains)
