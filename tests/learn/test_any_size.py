import math

import pytest
import torch
from support import simulate

from uavmec import load_scenario
from uavmec.learn.algorithms import load_settings
from uavmec.learn.any_size import paired_slope
from uavmec.learn.job import Budget, Job
from uavmec.learn.score_networks import AnchoredActor
from uavmec.learn.training import Training


def field(terminals, load_mb):
    side_m = 500 * math.sqrt(terminals / 10)
    sizes = [f"terminals.count={terminals}", f"uavs.count={terminals // 5}", f"area_m={side_m}"]
    return load_scenario("access", [*sizes, f"terminals.arrival_mb={load_mb}"])


def test_the_slope_of_two_pairs_of_episodes():
    nudges = torch.tensor([[1.0, 0.0], [0.0, 2.0], [-1.0, 0.0], [0.0, -2.0]])
    # The gaps are +1/2 and -1/2 of their pairs' sums, whatever those are.
    assert paired_slope(nudges, torch.tensor([3.0, 10, 1, 30])).tolist() == pytest.approx([0.5, -1])
    assert paired_slope(nudges, torch.zeros(4)).tolist() == [0, 0]


def test_a_nudged_actor_is_the_actor_with_those_weights():
    torch.manual_seed(0)
    actor, features = AnchoredActor([5, 4, 3, 2]), torch.randn(2, 7, 5)
    nudges = [torch.randn(2, *weight.shape) for weight in actor.parameters()]
    together = actor(features, nudges)
    for weight, nudge in zip(actor.parameters(), nudges, strict=True):
        weight.data += nudge[1]
    assert torch.allclose(together[1], actor(features[1]), atol=1e-6)
    assert not torch.allclose(together[0], actor(features[0]), atol=1e-2)


@pytest.mark.parametrize(
    ("steps", "pairs"),
    [(900, ["vary_sizes=false"]), (4000, ["critic_updates=0"])],
)
@pytest.mark.slow
def test_each_stage_starts_at_max_weight_and_learns_to_beat_it(tmp_path, steps, pairs):
    pairs = ["validations=2", "validation_episodes=30", *(f"matd3.{pair}" for pair in pairs)]
    scenario, settings = load_scenario("access"), load_settings("access", "matd3-any", pairs)[1]
    job = Job(scenario, settings, 1, Budget(steps=steps))
    assert max(one.terminals.count for one in job.trained_on().scenarios) <= 20
    training = Training(job, tmp_path, print)
    training.run(lambda: False)
    training.finish()
    record = training.record
    assert record["untrained_cost"] == pytest.approx(record["baseline_cost"], rel=0.005)
    found, rule = (simulate(scenario, one, 64)["cost"] for one in (str(tmp_path), "max-weight"))
    assert found < 0.975 * rule


@pytest.mark.parametrize("load_mb", [6, 9, 11])
@pytest.mark.parametrize("terminals", [10, 50, 200])
def test_the_shipped_policy_beats_max_weight_at_any_size_and_starves_nobody(terminals, load_mb):
    found, rule = (
        simulate(field(terminals, load_mb), name, 800 // terminals, delays=False)
        for name in ("shipped", "max-weight")
    )
    assert found["cost"] < rule["cost"] and found["queue_mb"] < 1.15 * rule["queue_mb"]
