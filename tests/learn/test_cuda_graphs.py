import math
from dataclasses import replace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only
from trainings import needs_gpu, run, small_job, weights

from uavmec.learn import cuda_graphs
from uavmec.learn.training import make_trainees
from uavmec.policy.baselines import REFERENCE, baseline

every_learner = pytest.mark.parametrize(
    ("kind", "algorithm", "varied"),
    [
        ("access", "matd3-any", []),
        ("access", "dsac", []),
        ("access", "td3", []),
        ("fleet", "maac", [["uavs.count=4"]]),
        ("fleet", "mfdqn", []),
        ("swarm", "matd3-all+mfac", []),
    ],
)


class Calls(TorchDispatchMode):
    """All that a graph would fix: each kernel with its shapes and plain arguments."""

    def __init__(self):
        super().__init__()
        self.seen, self.is_paused = [], False

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if not self.is_paused:
            fixed = tree_map_only(torch.Tensor, lambda one: [*one.shape], (args, kwargs))
            self.seen.append((function, repr(fixed)))
        return function(*args, **kwargs or {})


@every_learner
def test_repeated_work_takes_all_that_changes_from_the_host(monkeypatch, kind, algorithm, varied):
    """A GPU's rules, checked without one."""
    courses = {}

    def watched(repeater, key, work, *inputs):
        calls, parts = Calls(), cuda_graphs.HostParts([])

        def feed(make, device):
            calls.is_paused = True
            value, calls.is_paused = make(), False
            return value

        parts.feed = feed
        with parts.noting(), calls:
            result = work(*inputs)
        for effect in parts.effects:
            effect()
        course = repeater, key, *(one.shape for one in inputs)
        courses.setdefault(course, []).append(calls.seen)
        return result

    monkeypatch.setattr(cuda_graphs.Repeater, "run", watched)
    job = small_job(kind, algorithm, varied)
    for trainee in make_trainees(job):
        for step in range(40):
            trainee.step(lambda index: baseline(REFERENCE[kind], job.scenario), step / 100)
    repeats = [runs[1:] for runs in courses.values() if len(runs) > 2]
    assert len(repeats) >= 2
    for first, *later in repeats:
        assert all(one == first for one in later)
        for function, _ in first:
            assert torch.Tag.nondeterministic_seeded not in function.tags
            assert torch.Tag.data_dependent_output not in function.tags


@needs_gpu
@every_learner
def test_graphs_end_on_the_bits_of_plain_calls(tmp_path, monkeypatch, kind, algorithm, varied):
    job = replace(small_job(kind, algorithm, varied), device="cuda")
    repeated = run(job, tmp_path / "repeated")
    monkeypatch.setattr(cuda_graphs, "_REHEARSALS", math.inf)
    plain = run(job, tmp_path / "plain")
    assert torch.equal(weights(repeated), weights(plain))
    assert repeated.curve == plain.curve
