import math

import numpy as np
import pytest
import torch

from uavmec import UserError, load_scenario
from uavmec.learn.algorithms import load_settings
from uavmec.learn.critics import Contest, RankedCritic, Situation
from uavmec.learn.dsac import spread_loss, squashed_normal
from uavmec.learn.matd3 import orthogonalisation_loss
from uavmec.learn.mfac import policy_gradient_loss
from uavmec.learn.replay import Replay
from uavmec.learn.rewards import even_shares, penalty_weight, terminal_rewards
from uavmec.learn.settings import Matd3Settings, MfacSettings
from uavmec.learn.trainee import LEARNERS
from uavmec.learn.uav_learner import boltzmann, draw, mean_field_value
from uavmec.learn.variants import Variants, varied_sizes
from uavmec.physics import layout
from uavmec.policy.loading import load_policy
from uavmec.worlds.evaluation import make_world, play_slot
from uavmec.worlds.figures import TERMS

CPU = torch.device("cpu")


def made(scenario, settings):
    return LEARNERS[settings.learner](scenario, Variants([scenario]), settings, CPU)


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
    situation = Situation(None, serving, Contest.of(scenario))
    outcomes = RankedCritic(10, 4, Matd3Settings(), False).outcomes(
        situation, torch.tensor(scores), False
    )
    assert (outcomes[..., 1].numpy() == (world.state.terminals["to_uav_mb"] > 0)).all()
    assert (outcomes[..., 2].numpy() == (world.state.terminals["to_bs_mb"] > 0)).all()
    assert (outcomes[..., 3].numpy() == world.state.terms["violations"]).all()


def test_the_target_takes_the_lower_twin_at_smoothed_actions():
    scenario, seen = load_scenario("access"), []
    learner = explored(made(scenario, Matd3Settings(target_noise=9.0)), scenario, 3)
    batch = learner.replay.sample(4)

    def twins(situation, scores):
        seen.append(scores - torch.tanh(learner.actor.target(situation.features[..., :10])))
        return torch.tensor([5.0, 2.0]).view(2, 1, 1).expand(2, 4, 10), None

    learner.critic.target = twins
    rewards = batch["rewards"] - 0.1 * batch["violations"]
    assert torch.allclose(learner.targets(batch), rewards - rewards.mean() + 0.9 * 2.0, atol=1e-5)
    assert seen[0].abs().max().item() == pytest.approx(0.1, abs=1e-6)


def test_the_actor_is_updated_only_every_policy_delay():
    scenario = load_scenario("access")
    learner = explored(
        made(scenario, Matd3Settings(batch=2, policy_delay=3, critic_head_start=0)),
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
    value = mean_field_value(values, [moves, destinations])
    assert value.item() == pytest.approx(0.375 * math.log(3) + 4)


@pytest.mark.parametrize("inputs", ["all", "gu"])
def test_actor_and_critic_both_heed_the_mean_action(inputs):
    learner = made(load_scenario("fleet"), MfacSettings(inputs=inputs))
    rows = torch.zeros(2, len(learner.inputs))
    rows[1, learner.inputs.index("mean_distance_3")] = 1.0
    for network in (learner.actor.online, learner.critic.online):
        moves, _ = network(learner.view(rows, torch.tensor([0])))
        assert not torch.equal(moves[0], moves[1])
    assert (learner.inputs[:6] == (*layout.GU_OBSERVATION, "mean_heading_0")) == (inputs == "gu")


def test_the_lookahead_foresees_the_worlds_reach_and_separation():
    scenario = load_scenario("fleet", {"uavs.positions_m": [[370, 250], [352, 254]]})
    learner, world = made(scenario, MfacSettings()), make_world(scenario)
    world.reset(0, range(84))
    view = learner.view(learner.tensor(world.uav_fields[:1, 0]), torch.tensor([0]))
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
    learner = explored(made(scenario, MfacSettings(batch=8, **limits)), scenario, 3)
    assert (learner.converged, learner.updates) == (stops, 6 if stops else 12)


@pytest.mark.parametrize("name", ["mfac", "mfdqn"])
def test_the_mean_field_target_on_a_worked_example(name):
    scenario = load_scenario("fleet", ["uavs.count=1"])
    settings = MfacSettings(learner=name, discount=0.5, temperature_start=2.0, batch=999)
    learner = explored(made(scenario, settings), scenario, 1)
    batch = learner.replay.sample(2) | {"rewards": torch.tensor([-1.0, -3.0])}
    moves, odds = torch.full((2, 84), 10.0), torch.tensor([[1.0, 3.0, 2.0, 2.0]]).expand(2, 4)
    learner.critic.target = lambda view: (moves, 2.0 * odds.log())
    if name == "mfac":  # its actor weighs the destinations the other way round
        learner.actor.target = lambda view: (moves, odds[:, [1, 0, 2, 3]].log() / 5.0)
        future, share_of_best = learner.future(batch), 1 / 8
    else:
        future, share_of_best = learner.future(batch), 3 / 8
    value = 10.0 + 2.0 * (share_of_best * math.log(3) + 0.5 * math.log(2))
    level = -1.2  # the first batch's 90th percentile
    expected = [reward - level + 0.5 * value for reward in (-1.0, -3.0)]
    assert learner.targets(batch, future).tolist() == pytest.approx(expected, rel=1e-5)


def test_the_policy_gradient_is_each_chance_times_its_advantage():
    logits = [torch.tensor([[0.0, math.log(3)]], requires_grad=True), torch.zeros(1, 1)]
    # Less 0.5 · log π these are 4 and 0, whose mean under π = (1/4, 3/4) is 1.
    values = [torch.tensor([[4 + 0.5 * math.log(0.25), 0.5 * math.log(0.75)]]), torch.zeros(1, 1)]
    (gradient,) = torch.autograd.grad(policy_gradient_loss(logits, values, 0.5), logits[:1])
    assert (-0.5 * gradient)[0].tolist() == pytest.approx([0.25 * 3, 0.75 * -1])


def test_draws_follow_their_chances():
    torch.manual_seed(0)
    drawn = draw(torch.tensor([[0.0, 0.2, 0.0, 0.8]]).expand(20_000, 4))
    assert (drawn[:, 0].bincount() / 20_000).tolist() == pytest.approx([0, 0.2, 0, 0.8], abs=0.01)


def test_maacs_critic_sees_the_others_actions_and_its_actor_no_mean_action():
    scenario = load_scenario("fleet", ["uavs.count=3"])
    learner, world = made(scenario, MfacSettings(learner="maac")), make_world(scenario)
    world.reset(0, [0, 1])
    fields = learner.tensor(learner.inputs_of(world.uav_fields))
    view = learner.view(fields.flatten(0, 1), torch.tensor([0]))
    still, moved = (
        torch.zeros(6, 1, dtype=torch.int64),
        torch.tensor([[0], [9], [0], [0], [0], [0]]),
    )
    before, after = (
        learner.critic_view(view, fields, [move, still]).features for move in (still, moved)
    )
    assert (before != after).any(dim=1).tolist() == [True, False, True, False, False, False]
    assert not [name for name in learner.inputs if name.startswith("mean_")]


def test_dsacs_density_is_torchs_own_and_its_spread_settles_on_the_returns():
    outputs, noise = torch.tensor([[0.3, -1.0, 0.5, 0.0]]), torch.tensor([[0.7, -0.2]])
    scores, log_density = squashed_normal(outputs, noise)
    normal = torch.distributions.Normal(outputs[:, :2], (outputs[:, 2:] - 1).exp())
    squashed = torch.distributions.TransformedDistribution(
        normal, [torch.distributions.TanhTransform()]
    )
    assert log_density.item() == pytest.approx(squashed.log_prob(scores).sum().item(), rel=1e-4)

    def slope(spread):
        spreads = torch.tensor(spread, requires_grad=True)
        return torch.autograd.grad(spread_loss(torch.tensor([1.0, -7.0]), spreads), spreads)[0]

    assert slope(4.0) < 0 < slope(6.0) and slope(5.0) == pytest.approx(0, abs=1e-6)


def test_maddpg_has_one_critic_and_td3_one_actor_that_sees_everyone():
    scenario, rows = load_scenario("access"), torch.rand(10, 6)
    maddpg, td3 = (
        made(scenario, load_settings("access", name)[1].matd3) for name in ("maddpg", "td3")
    )
    assert [len(one.critic.online.body[0].weight) for one in (maddpg, td3)] == [1, 2]
    others_changed = torch.cat([rows[:1], 2.0 * rows[1:]])
    for learner, heeds_others in ((maddpg, False), (td3, True)):
        actor = learner.deployed(scenario)
        assert torch.equal(actor(rows)[0], actor(others_changed)[0]) != heeds_others


@pytest.mark.parametrize("terminals", [3, 40])
def test_the_ranked_critic_is_indifferent_to_the_agents_order_and_number(terminals):
    torch.manual_seed(terminals)
    critic, contest = (
        RankedCritic(10, 4, Matd3Settings(), False),
        Contest(terminals, 3, 2, 2, False),
    )
    features, scores = torch.rand(5, terminals, 4), torch.rand(5, terminals, 2)
    serving, order = torch.randint(3, (5, terminals)), torch.randperm(terminals)
    values, _ = critic(Situation(features, serving, contest), scores)
    shuffled, _ = critic(
        Situation(features[:, order], serving[:, order], contest), scores[:, order]
    )
    assert torch.allclose(values[..., order], shuffled, atol=1e-6)


def test_varied_sizes_stay_within_20_terminals_at_the_scenarios_density():
    large = load_scenario("access", ["terminals.count=250", "uavs.count=50", "area_m=2500"])
    variants = varied_sizes(large)
    shapes = {(one.terminals.count, one.uavs.count, round(one.area_m)) for one in variants}
    assert shapes == {(10, 2, 500), (20, 4, 707)}


def test_conditions_tell_variants_apart():
    changes = [["gbs.cpu_ghz=5"], ["gbs.cpu_ghz=25"], ["channel.rician_k_db=3"]]
    variants = Variants([load_scenario("fleet", one) for one in changes])
    found = [variants.conditions(one) for one in variants.scenarios]
    assert found == [[-1, 1, 0], [1, 1, 0], [-0.5, 0, 1]]
    with pytest.raises(UserError, match=r"flight\.headings"):
        Variants([load_scenario("fleet", [f"flight.headings={count}"]) for count in (8, 12)])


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
    replay = Replay(5, 1, CPU)
    for first in (0, 3, 6):
        rows = np.arange(first, first + 3)
        replay.add(number=rows, double=2.0 * rows)
    batch = replay.sample(200)
    assert set(batch["number"].tolist()) == {4, 5, 6, 7, 8}
    assert torch.equal(batch["double"], 2.0 * batch["number"])


def test_each_ablation_keeps_only_its_own_improvement():
    def improvements(name):
        settings = load_settings("access", name)[1].matd3
        learner = made(load_scenario("access"), settings)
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
