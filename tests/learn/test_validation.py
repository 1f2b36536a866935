import torch

from uavmec import load_scenario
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
