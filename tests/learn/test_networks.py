import copy

import pytest
import torch
from torch import nn

from uavmec.learn.dense import dense
from uavmec.learn.networks import Trained, perceptron


@pytest.mark.parametrize("relu", [False, True])
@pytest.mark.parametrize("shape", [(3, 5, 4), (256, 10, 10, 128), (700, 128, 16), (2, 1024, 600)])
@pytest.mark.parametrize("transposed", [False, True])
def test_a_dense_layer_has_the_values_and_slopes_of_torchs_own(shape, relu, transposed):
    torch.manual_seed(1)
    *leading, inputs, outputs = shape
    rows = torch.randn(*leading, inputs + 3)[..., :inputs].requires_grad_()
    weight = torch.randn(inputs, outputs).T if transposed else torch.randn(outputs, inputs)
    operands = rows, weight.requires_grad_(), torch.randn(outputs, requires_grad=True)
    found, expected = dense(*operands, relu), nn.functional.linear(*operands)
    if relu:  # rounding may put a value on either side of 0
        expected = expected * (found > 0)
        torch.testing.assert_close(found, nn.functional.linear(*operands).relu(), atol=1e-3, rtol=0)
    for slope in (torch.randn_like(found), torch.ones(()).expand_as(found)):
        both = [
            (one, *torch.autograd.grad(one, operands, slope, retain_graph=True))
            for one in (found, expected)
        ]
        torch.testing.assert_close(*both, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("layer_norm", [False, True])
def test_training_follows_torchs_adam_with_clipping_and_takes_up_its_state(layer_norm):
    torch.manual_seed(2)
    ours = Trained(perceptron([6, 16, 16, 2], layer_norm), 0.01, torch.device("cpu"))
    plain = nn.Sequential(*copy.deepcopy(ours.online))
    adam, norms = torch.optim.Adam(plain.parameters(), 0.005, fused=True), []
    for step, scale in enumerate([1, 1000, 0.1, 500] * 3):
        if step == 6:  # as checkpoints hold it
            state = ours.state() | {"moments": list(adam.state_dict()["state"].values())}
            ours = Trained(perceptron([6, 16, 16, 2], layer_norm), 0.01, torch.device("cpu"))
            ours.restore(state)
        rows = torch.randn(32, 6)
        norms.append(ours.descend(scale * (ours.online(rows) - 1).square().mean(), 0.5))
        adam.zero_grad()
        (scale * (plain(rows) - 1).square().mean()).backward()
        torch.testing.assert_close(norms[-1], nn.utils.clip_grad_norm_(plain.parameters(), 10.0))
        adam.step()
    assert min(norms) < 10 < max(norms)
    torch.testing.assert_close(dict(ours.online.state_dict()), dict(plain.state_dict()))
