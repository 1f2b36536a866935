import math

import numpy as np
import pytest
import torch

from uavmec import UserError, load_scenario
from uavmec.learn.critics import RankedCritic
from uavmec.learn.matd3 import Matd3, orthogonalisation_loss
from uavmec.learn.mfac import Mfac, boltzmann, mean_field_value
from uavmec.learn.replay import Replay
from uavmec.learn.rewards import even_shares, penalty_weight, terminal_rewards
from uavmec.learn.settings import Matd3Settings, MfacSettings, load_settings
from uavmec.physics import layout
from uavmec.policy.loading import load_policy
from uavmec.worlds.evaluation import make_world, play_slot
from uavmec.worlds.figures import TERMS

CPU = torch.device("cpu")


def explored(learner, scenario, steps):
    world = make_world(scenario)
    world.reset(0, range(8))
    for _ in range(steps):
        actions = learner.explore(world, 0.0)
        world.step(*((actions, None) if learner.role == "terminal" else (None, actions)))
        learner.learn(world, 0.0)
    return learner


def test_orthogonalisation_on_a_worked_example():
    # Centred, the second is (2, 0, -2), which is (1, -1, 0) along the first and (1, 1, -2) across.
    residuals = torch.tensor([[6.0, 4.0, 5.0], [3.0, 1.0, -1.0]])
    across, correlation = orthogonalisation_loss(residuals, "as-written")
    along, _ = orthogonalisation_loss(residuals, "parallel")
    assert [across.item(), along.item(), correlation.item()] == pytest.approx([2, 2 / 3, 0.5])


def test_the_penalty_anneals_to_its_floor_unless_switched_off():
    weights = [penalty_weight(Matd3Settings(), progress) for progress in (0, 0.2, 1)]
    assert weights == pytest.approx([0.1, 0.1 / math.e, 0.005])
    assert penalty_weight(Matd3Settings(anneal_penalty=False), 1) == 0.1


def test_terminal_rewards_average_to_huos_reward():
    scenario, terms = load_scenario("access", ["terminals.count=2"]), np.zeros((1, 2), TERMS)
    terms["backlog_mb"], terms["energy_j"], terms["throughput_mb"] = [10, 30], [1, 0], [10, 0]
    own = 0.05 * math.tanh(1) - 0.001 * 40 - 0.05 * math.log(2)
    assert terminal_rewards(scenario, Matd3Settings(), terms).mean() == pytest.approx(
        0.1 - 1.5 + own / 2
    )
    assert terminal_rewards(scenario, Matd3Settings(reward="cost"), terms).mean() == pytest.approx(
        -1.5
    )


@pytest.mark.parametrize(
    "changes",
    [[], ["uavs.admissions=20"], ["bs.admissions=0"], ["uavs.count=5", "bs.admissions=3"]],
)
def test_the_ranked_critic_admits_whom_the_world_admits(changes):
    # With long queues and a band to spare, all who are admitted send.
    ample = ["terminals.arrival_mb=900", "uavs.bandwidth_mhz=900", "bs.bandwidth_mhz=900"]
    scenario = load_scenario("access", [*changes, *ample, "channel.shadowing_db=0"])
    world, scores = make_world(scenario), np.random.default_rng(0).random((30, 10, 2))
    world.reset(0, range(30))
    world.step(scores)
    serving = torch.tensor(world.state.terminals["serving"])
    world.step(scores)
    outcomes = RankedCritic(scenario, 4, Matd3Settings()).outcomes(
        serving, torch.tensor(scores), False
    )
    assert (outcomes[..., 1].numpy() == (world.state.terminals["to_uav_mb"] > 0)).all()
    assert (outcomes[..., 2].numpy() == (world.state.terminals["to_bs_mb"] > 0)).all()
    assert (outcomes[..., 3].numpy() == world.state.terms["violations"]).all()


def test_the_target_takes_the_lower_twin_at_smoothed_actions():
    scenario, seen = load_scenario("access"), []
    learner = explored(Matd3(scenario, Matd3Settings(target_noise=9.0), CPU), scenario, 3)
    batch = learner.replay.sample(4)

    def twins(features, serving, scores):
        seen.append(scores - torch.tanh(learner.actor.target(features[..., :10])))
        return torch.tensor([5.0, 2.0]).view(2, 1, 1).expand(2, 4, 10)

    learner.critic.target = twins
    rewards = batch["rewards"] - 0.1 * batch["violations"]
    assert torch.allclose(
        learner.targets(batch, 0.0), rewards - rewards.mean() + 0.9 * 2.0, atol=1e-5
    )
    assert seen[0].abs().max().item() == pytest.approx(0.1, abs=1e-6)


def test_the_actor_is_updated_only_every_policy_delay():
    scenario = load_scenario("access")
    learner = explored(
        Matd3(scenario, Matd3Settings(batch=2, policy_delay=3, critic_head_start=0), CPU),
        scenario,
        0,
    )
    changed = []
    for _ in range(6):
        before = learner.actor.online[0].weight.clone()
        explored(learner, scenario, 1)
        changed.append(not torch.equal(before, learner.actor.online[0].weight))
    assert changed == [False, False, True] * 2


def test_boltzmann_and_the_mean_field_value_on_a_worked_example():
    values = torch.tensor([[0.0, 0.5 * math.log(3), 9.0]]), torch.tensor([[4.0, 4.0]])
    moves, destinations = boltzmann(values, torch.tensor([[0.0, 0.0, 1.0]]), 0.5)
    assert [*moves[0].tolist(), *destinations[0].tolist()] == pytest.approx(
        [0.25, 0.75, 0, 0.5, 0.5]
    )
    value = mean_field_value(values, [moves.log(), destinations.log()])
    assert value.item() == pytest.approx(0.375 * math.log(3) + 4)


@pytest.mark.parametrize("inputs", ["all", "gu"])
def test_actor_and_critic_both_heed_the_mean_action(inputs):
    learner = Mfac(load_scenario("fleet"), MfacSettings(inputs=inputs), CPU)
    rows = torch.zeros(2, len(learner.inputs))
    rows[1, learner.inputs.index("mean_distance_3")] = 1.0
    for network in (learner.actor.online, learner.critic.online):
        moves, _ = network(learner.lookahead(rows))
        assert not torch.equal(moves[0], moves[1])
    assert (learner.inputs[:6] == (*layout.GU_OBSERVATION, "mean_heading_0")) == (inputs == "gu")


def test_the_lookahead_foresees_the_worlds_reach_and_separation():
    scenario = load_scenario("fleet", {"uavs.positions_m": [[370, 250], [352, 254]]})
    learner, world = Mfac(scenario, MfacSettings(), CPU), make_world(scenario)
    world.reset(0, range(84))
    view = learner.lookahead(learner.tensor(world.uav_fields[:1, 0]))
    actions = np.zeros((84, 2, 3), np.int64)
    actions[:, 0, 0], actions[:, 0, 1] = divmod(np.arange(84), 7)
    world.step(None, actions)
    moving, blocked = actions[:, 0, 1] > 0, world.state.terms["shortened_moves"][:, 0] > 0
    inside = world.uav_fields[:, 0, layout.GBS_RANGE] <= 97.39
    assert blocked.any() and (view.ruled_out[0].numpy() == blocked)[moving].all()
    assert inside.any() and (view.effects[0, 2].numpy() == inside)[~blocked].all()


@pytest.mark.parametrize(
    ("actor", "critic", "stops"), [(9e8, 9e8, True), (9e8, 0, False), (0, 9e8, False)]
)
def test_mfac_stops_when_both_gradients_are_small_after_the_warm_up(actor, critic, stops):
    scenario = load_scenario("fleet")
    limits = {"stop_actor_gradient": actor, "stop_critic_gradient": critic, "stop_after_updates": 6}
    learner = explored(Mfac(scenario, MfacSettings(batch=8, **limits), CPU), scenario, 3)
    assert (learner.converged, learner.updates) == (stops, 6 if stops else 12)


def test_even_shares_give_each_uav_in_service_as_many_terminals():
    scenario = load_scenario("swarm")
    world, policy = make_world(scenario), load_policy("follow", scenario)
    world.reset(0, range(8))
    for _ in range(100):
        play_slot(world, policy)
    serving = np.tile([True, False, True], (8, 1))
    shares = even_shares(
        world.state.radios_m[:, 1:, :2], world.positions_m[..., :2], serving, 2000.0
    )
    assert shares.sum(axis=1) == pytest.approx(np.ones((8, 12)))
    assert shares.sum(axis=2) == pytest.approx(6.0 * serving, abs=0.3)


def test_replay_keeps_the_newest_rows_together():
    replay = Replay(5, CPU)
    for first in (0, 3, 6):
        rows = np.arange(first, first + 3)
        replay.add(number=rows, double=2.0 * rows)
    batch = replay.sample(200)
    assert set(batch["number"].tolist()) == {4, 5, 6, 7, 8}
    assert torch.equal(batch["double"], 2.0 * batch["number"])


def test_each_ablation_keeps_only_its_own_improvement():
    def improvements(name):
        settings = load_settings("access", name)[1].matd3
        learner = Matd3(load_scenario("access"), settings, CPU)
        normalised = any(isinstance(one, torch.nn.LayerNorm) for one in learner.actor.online)
        return normalised, settings.orthogonalisation != "off", settings.anneal_penalty

    names = ("matd3", "matd3-aln", "matd3-ro", "matd3-beta", "matd3-all")
    assert [improvements(name) for name in names] == [
        (0, 0, 0),
        (1, 0, 0),
        (0, 1, 0),
        (0, 0, 1),
        (1, 1, 1),
    ]


@pytest.mark.parametrize(
    ("algorithm", "pair", "message"),
    [
        ("mfac", "validations=2", "does not train access"),
        (None, "matd3.discont=0.5", "matd3.discount"),
        (None, "matd3.discount=1", "matd3.discount is 1"),
        (None, "mfac.discount=0.5", "unknown key mfac.discount"),
    ],
)
def test_a_wrong_setting_is_named(algorithm, pair, message):
    with pytest.raises(UserError, match=message):
        load_settings("access", algorithm, [pair])
