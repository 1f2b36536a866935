import pytest
import torch
from trainings import run

from uavmec import load_scenario
from uavmec.learn.algorithms import load_settings
from uavmec.learn.job import Budget, Job
from uavmec.learn.validation import Validation
from uavmec.policy.baselines import baseline


def test_a_policy_is_judged_anew_only_when_a_weight_has_changed():
    scenario, asked = load_scenario("access", ["episode_slots=20"]), []
    validation = Validation([scenario], 1, 2)
    weights = [{"first": torch.zeros(2, 3)}, {"first": torch.zeros(4), "last": torch.zeros(1)}]

    def cost(rule):
        def policy_for(_):
            asked.append(rule)
            return baseline(rule, scenario)

        return validation.figures(policy_for, weights)["cost"]

    assert cost("max-weight") == cost("max-weight") == validation.baseline_cost
    weights[1]["last"] += 1e-9
    assert cost("random") > validation.baseline_cost
    assert asked == ["max-weight", "random"]


@pytest.mark.parametrize(("episodes", "steps"), [(2, [0, 25, 50, 75, 100]), (64, [0, 50, 100])])
def test_larger_validations_lie_further_apart_in_a_short_run(tmp_path, episodes, steps):
    pairs = [f"validation_episodes={episodes}", "matd3.worlds=4", "matd3.batch=8"]
    job = Job(
        load_scenario("access"), load_settings("access", None, pairs)[1], 1, Budget(steps=100)
    )
    assert [one["step"] for one in run(job, tmp_path).curve] == steps
