import math

import numpy as np
import pytest
from scipy import stats

from uavmec.physics import channel, draws
from uavmec.physics.constants import Link

KEYS = [draws.entity_key(draws.episode_key(1, 2), draws.TASK, slot, 0) for slot in range(20_000)]
PLAIN = Link(1e-4, 3.0, 0.0, math.inf, 4e-15)


def test_each_part_of_a_key_changes_the_draw():
    parts = np.indices((3,) * 6).reshape(6, -1).T.tolist()
    values = {
        draws.uniform(
            draws.entity_key(draws.episode_key(seed, episode), purpose, slot, entity), index
        )
        for seed, episode, purpose, slot, entity, index in parts
    }
    assert len(values) == len(parts)


def test_uniform_and_normal_have_their_distributions():
    assert stats.kstest([draws.uniform(key, 0) for key in KEYS], "uniform").pvalue > 0.001
    assert stats.kstest([draws.normal(key, 1) for key in KEYS], "norm").pvalue > 0.001


@pytest.mark.parametrize("mean", [0.0, 0.3, 8.74, 2000.0])
def test_poisson_has_its_mean_and_variance(mean):
    counts = draws.poisson(np.array(KEYS), mean)
    assert [draws.poisson(np.array([key]), mean)[0] for key in KEYS[:50]] == list(counts[:50])
    assert counts.mean() == pytest.approx(mean, abs=4 * math.sqrt(mean / len(KEYS)))
    assert counts.var() == pytest.approx(mean, rel=0.06)


def test_gain_and_rate_on_a_worked_example():
    gain = channel.path_gain(PLAIN, 60.0, 0.0, 80.0)
    assert gain == pytest.approx(1e-10, rel=1e-12, abs=0)
    assert channel.rate_mbps(PLAIN, gain, 0.2, 2.0) == pytest.approx(2 * math.log2(2501))
    assert channel.path_gain(PLAIN, 0.0, 0.0, 0.0) == 1e-4


def test_the_cosine_is_exact_to_rounding():
    turns = [0.0, 0.25, 0.5, -0.5, 1.0, 1e9 + 0.125, *np.random.default_rng(1).uniform(-9, 9, 2000)]
    for one in turns:
        expected = math.cos(math.tau * math.remainder(one, 1.0))
        assert draws.cos_of_turns(one) == pytest.approx(expected, abs=1e-15)


def fading(link):
    """Over many slots, as a factor on the gain at 1 m."""
    gains = np.empty((20_000, 1))
    for slot, out in enumerate(gains):
        draw = KEYS[0], draws.UPLINK_GAIN, slot, 0
        channel.measure_gains(link, None, draw, np.zeros(3), np.zeros((1, 3)), out)
    return gains[:, 0] / link.gain_at_1m


def test_shadowing_is_log_normal():
    decibels = 10 * np.log10(fading(PLAIN._replace(shadowing_db=6.0)))
    assert stats.kstest(decibels, stats.norm(0, 6).cdf).pvalue > 0.001


@pytest.mark.parametrize("k", [0.5, 10.0])
def test_fading_is_rician_with_unit_power(k):
    amplitudes = np.sqrt(fading(PLAIN._replace(rician_k=k)))
    rice = stats.rice(math.sqrt(2 * k), scale=math.sqrt(0.5 / (k + 1)))
    assert stats.kstest(amplitudes, rice.cdf).pvalue > 0.001
