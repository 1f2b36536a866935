import copy
from functools import partial

import pytest
import torch
from torch import nn

from uavmec.learn import dense
from uavmec.learn.critics import TwinPerceptron
from uavmec.learn.networks import Trained, perceptron
from uavmec.learn.settings import Matd3Settings


@pytest.fixture(autouse=True, params=["onnxruntime", "oneDNN", "torch"])
def products(request, monkeypatch):
    """Each way of working a network out, whichever this processor would be given."""
    monkeypatch.setattr(dense, "is_worth_it", lambda _: request.param != "torch")
    usual = torch.get_num_threads()
    torch.set_num_threads(2 if request.param == "oneDNN" else 1)
    yield
    torch.set_num_threads(usual)


def assert_same_with_slopes(ours, exact, rows, weights, exact_weights):
    found, expected = ours(rows), exact(rows.double())
    with torch.no_grad():
        assert torch.equal(ours(rows), found)
    torch.testing.assert_close(found, expected.float(), atol=2e-4, rtol=1e-4)
    for slope in (torch.randn_like(found), torch.ones(()).expand_as(found)):
        slopes, exact_slopes = (
            torch.autograd.grad(
                outputs,
                [one for one in (rows, *own) if one.requires_grad],
                slope.to(outputs),
                retain_graph=True,
            )
            for own, outputs in ((weights, found), (exact_weights, expected))
        )
        for one, other in zip(slopes, exact_slopes, strict=True):
            assert (one - other).norm() <= 1e-4 * other.norm() + 1e-3


every_shape = pytest.mark.parametrize(
    ("leading", "sizes"),
    [
        ((3, 5), [4, 6, 2]),
        ((64, 10), [10, 128, 128, 2]),
        ((701,), [33, 47, 1]),
        ((1,), [1024, 600, 3]),
        ((900,), [40, 1, 30, 5]),
    ],
)


@every_shape
@pytest.mark.parametrize("layer_norm", [False, True])
@pytest.mark.parametrize("learning", ["weights", "rows", "both"])
def test_a_perceptron_has_the_values_and_slopes_of_torchs_own(leading, sizes, learning, layer_norm):
    torch.manual_seed(1)
    ours = perceptron(sizes, layer_norm).requires_grad_(learning != "rows")
    for weight in ours.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    exact = nn.Sequential(*copy.deepcopy(ours)).double()
    rows = torch.randn(*leading, sizes[0] + 3)[..., : sizes[0]].requires_grad_(
        learning != "weights"
    )
    assert_same_with_slopes(ours, exact, rows, [*ours.parameters()], [*exact.parameters()])


@every_shape
@pytest.mark.parametrize("twins", [1, 2])
def test_twins_have_the_values_and_slopes_of_torchs_own(leading, sizes, twins):
    torch.manual_seed(1)
    settings = Matd3Settings(
        critic_layers=sizes[1:-1], twin_critics=twins > 1, orthogonalisation="off"
    )
    ours = TwinPerceptron(sizes[0], sizes[-1], settings)
    exact = copy.deepcopy(ours).double()  # which torch works out, as it does on a GPU
    rows = torch.randn(*leading, sizes[0], requires_grad=True)
    assert_same_with_slopes(ours, exact, rows, [*ours.parameters()], [*exact.parameters()])
    assert_same_with_slopes(partial(ours.held, twins=1), lambda one: exact(one)[:1], rows, [], [])


@pytest.mark.parametrize("layer_norm", [False, True])
def test_a_perceptron_passes_on_what_is_not_a_number(layer_norm):
    rows = torch.randn(999, 10)
    rows[5, 3] = torch.nan
    outputs = perceptron([10, 64, 64, 2], layer_norm)(rows)
    assert outputs.isnan().any(dim=1).nonzero().tolist() == [[5]]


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
