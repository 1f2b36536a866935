"""Real jobs in a swarm in one process."""

import random
from collections import Counter, defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_balanced

from uavmec import JobError, load_scenario
from uavmec.agents import messages
from uavmec.agents.jobs.backlog import HERE, Backlog
from uavmec.agents.jobs.job import BYTES_PER_MB, Job
from uavmec.agents.local import LocalSwarm
from uavmec.agents.run import Run
from uavmec.jobs import outcome
from uavmec.study.faults import digest

IDLE = "terminals.arrival_mb=0"


def swarm_of(*changes, kind="swarm", air=lambda name, message: (0,), **handlers):
    run = Run(load_scenario(kind, changes), 0, 0)
    return LocalSwarm(run, "shipped", air, handlers={"digest": digest, **handlers})


def feed(swarm, sizes, slots):
    """A job for each terminal in each slot."""
    lots, sent = random.Random(0), {}
    for _ in range(slots):
        for terminal in swarm.run.roster.terminals:
            payload = lots.randbytes(lots.choice(sizes))
            sent[swarm.submit(terminal, "digest", payload)] = digest(payload)
        swarm.run_slots(1)
    return sent


def finish(swarm, tickets, slots=300):
    for _ in range(slots):
        if all(one.outcome.done() for one in tickets):
            return
        swarm.run_slots(1)
    raise AssertionError("a job has no outcome")


@pytest.mark.parametrize(("cone_deg", "station"), [(80, "gbs"), (0, "cloud")])
def test_jobs_of_all_sizes_come_back_right_from_every_kind_of_place(cone_deg, station):
    ran = Counter()

    def counting(payload):
        ran[digest(payload)] += 1
        return digest(payload)

    swarm = swarm_of("terminals.arrival_mb=3", f"gbs.cone_deg={cone_deg}", digest=counting)
    sent = feed(swarm, [8, 999, 60_000, 400_000, 2_500_000], 20)
    finish(swarm, sent)
    results = [one.outcome.result() for one in sent]
    assert [one.output for one in results] == list(sent.values()) and set(ran.values()) == {1}
    assert {one.ran_on.split("_")[0] for one in results} >= {"terminal", "uav", "bs", station}
    swarm.run_slots(1)
    figures = swarm.ground.summary(ended=False)
    assert_balanced(figures["ledger"])
    assert (figures["jobs_answered"], figures["jobs_failed"]) == (len(sent), 0)


def test_the_legs_follow_a_jobs_way_and_add_up_to_its_time():
    swarm, taken_s = swarm_of(), {}
    swarm.run_slots(5)
    for terminal in swarm.run.roster.terminals * 10:
        ticket = swarm.submit(terminal, "digest", bytes(30_000))
        ticket.outcome.add_done_callback(lambda done: taken_s.update({done: swarm.tick / 7 - 5}))
    swarm.run_slots(40)
    assert len(taken_s) == 120
    for done, seconds in taken_s.items():
        result = done.result()
        names, place = [leg.name for leg in result.legs], result.ran_on.split("_")[0]
        hops = {"terminal": [], "uav": ["uplink"], "bs": ["uplink"]}.get(
            place, ["uplink", "backhaul"]
        )
        way = [name for hop in hops for name in (hop, "queue")]
        assert names == ["queue", *way, "compute", "handler", "return"]
        assert {leg.node for leg in result.legs[-3:]} == {result.ran_on}
        assert sum(leg.seconds for leg in result.legs) == pytest.approx(seconds)


@pytest.mark.parametrize("loss", [0, 0.2])
def test_bytes_cross_no_faster_than_they_are_granted_repeats_included(loss):
    granted_mb, sent_mb, last_mb, pieces = Counter(), Counter(), {}, defaultdict(set)

    def air(name, message):
        sender = message.stamp.sender
        lost = isinstance(message, messages.Work | messages.Ack) and lots.random() < loss
        if isinstance(message, messages.Grant):
            granted_mb[name, sender] += message.offload_mb
        elif isinstance(message, messages.Work) and sender.startswith("terminal"):
            link = sender, name
            is_new = message.transfer not in last_mb
            last_mb[message.transfer] = mb = (
                sum(len(one.content) for one in message.pieces) / 125_000
            )
            assert message.mb == pytest.approx(mb)
            silent = swarm.agents[sender].transfers.is_silent(name)
            sent_mb[link] += mb if is_new or not silent else 0.0
            assert not is_new or sent_mb[link] <= granted_mb[link] + 1e-6
            for piece in message.pieces:
                pieces[piece.task].add((name, piece.offset))
        return () if lost else (0,)

    lots = random.Random(1)
    swarm = swarm_of(IDLE, air=air)
    finish(swarm, feed(swarm, [200_000, outcome.MAX_BYTES], 6))
    assert max(map(len, pieces.values())) > 1
    assert all(len({name for name, _ in one}) == 1 for one in pieces.values())


@pytest.mark.parametrize("size", [0, 30_000, 150_000, outcome.MAX_BYTES])
def test_a_lone_job_in_an_idle_swarm_is_prompt_and_goes_where_most_of_its_bits_would(size):
    swarm = swarm_of(IDLE, kind="access")
    swarm.run_slots(2)
    results = []
    for terminal in swarm.run.roster.terminals:
        finish(
            swarm, [ticket := swarm.submit(terminal, "digest", bytes(size))], 4 + size // 500_000
        )
        results.append(ticket.outcome.result())
    away = sum(not one.ran_on.startswith("terminal") for one in results)
    assert {one.output for one in results} == {digest(bytes(size))}
    assert away >= 7 if size else away == 0


@pytest.mark.parametrize("victim", ["uav", "gbs", "bs"])
@pytest.mark.parametrize("restarts", [False, True])
def test_the_jobs_of_a_holder_that_dies_are_sent_again(victim, restarts):
    swarm = swarm_of()
    sent = feed(swarm, [30_000], 12)

    def holders():
        return [
            name for name, one in swarm.agents.items() if victim in name and one.queues.has_jobs
        ]

    while not holders():
        sent |= feed(swarm, [30_000], 1)
    (swarm.boot if restarts else swarm.kill)(holders()[0])
    finish(swarm, sent)
    results = [one.outcome.result() for one in sent]
    assert [one.output for one in results] == list(sent.values())
    again = [one for one in results if one.attempts > 1]
    assert again and {one.legs[0].name for one in again} == {"retries"}
    assert_balanced(swarm.ground.summary(ended=False)["ledger"])


def test_a_job_that_runs_twice_has_one_outcome_and_one_that_is_always_lost_stays_home():
    runs = Counter()

    def air(name, message):
        return () if isinstance(message, messages.Answer | messages.Custody) else (0,)

    swarm = swarm_of(IDLE, kind="access", air=air, count=lambda one: runs.update([one]) or b"")
    swarm.run_slots(2)
    tickets = [
        swarm.submit(one, "count", one.encode() * 20_000) for one in swarm.run.roster.terminals
    ]
    finish(swarm, tickets)
    assert max(runs.values()) == 4
    assert [one.outcome.result().ran_on for one in tickets] == list(swarm.run.roster.terminals)


def test_a_handlers_fault_is_its_own_jobs_error():
    def picky(payload):
        return {b"r": lambda: 1 / 0, b"s": lambda: "text", b"b": lambda: bytes(5_000_000)}[
            payload
        ]()

    swarm = swarm_of(picky=picky)
    tickets = [swarm.submit("terminal_0", "picky", one) for one in (b"r", b"s", b"b")]
    finish(swarm, [*tickets, good := swarm.submit("terminal_0", "digest", b"")])
    assert good.outcome.result().output == digest(b"")
    for ticket, words in zip(
        tickets, ["ZeroDivision", "returned str", "over the limit"], strict=True
    ):
        with pytest.raises(JobError, match=f"handler_failed: on .*{words}"):
            ticket.outcome.result()


@pytest.mark.parametrize(
    ("change", "deadline_s"), [("terminals.deadline_s=null", 3), ("terminals.deadline_s=3", None)]
)
def test_a_job_past_its_deadline_fails_then_and_leaves_the_queue(change, deadline_s):
    swarm = swarm_of(change, IDLE, "terminals.max_power_w=0", "terminals.cpu_ghz=0.01")
    ticket = swarm.submit("terminal_0", "digest", bytes(1_000_000), deadline_s)
    swarm.run_slots(3)
    assert not ticket.outcome.done()
    swarm.run_slots(2)
    assert ticket.outcome.exception(0).reason == "deadline"
    ledger = swarm.ground.summary(ended=False)["ledger"]
    assert_balanced(ledger)
    assert ledger["queued_mb"] == 0 and ledger["dropped_mb"] > 7


def test_a_terminal_refuses_what_it_cannot_take_and_takes_more_once_it_has_room():
    swarm = swarm_of(IDLE)

    def refusal(*job):
        with pytest.raises(JobError) as refused:
            swarm.submit("terminal_0", *job)
        return refused.value.reason

    assert refusal("digest", bytes(outcome.MAX_BYTES + 1)) == "invalid"
    assert {refusal("digest", b"", one) for one in (0.0, -1.0, float("nan"), 1e99)} == {"invalid"}
    assert refusal("os.system", b"") == "unknown_handler"
    for count, size in ((outcome.MAX_OPEN_JOBS, 10), (8, outcome.MAX_BYTES)):
        tickets = [swarm.submit("terminal_0", "digest", bytes(size)) for _ in range(count)]
        assert refusal("digest", b"x") == "full"
        finish(swarm, tickets)


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.booleans(), st.integers(1, 3_000_000)), max_size=12),
    st.lists(st.tuples(st.sampled_from([HERE, "bs", "uav_0"]), st.floats(0, 1)), max_size=25),
)
def test_a_backlog_keeps_to_its_budgets_and_gives_each_job_to_one_place(items, draws):
    backlog, places, drawn_mb = Backlog(1), defaultdict(set), 0.0
    backlog.has_choice = True
    for number, (is_job, size) in enumerate(items):
        if is_job:
            backlog.add(Job(number, 0, "", bytes(size), number, 0, [], number, 0))
        else:
            mb = size / BYTES_PER_MB
            backlog.put(0, mb, [messages.Segment(number, 0.0, mb, mb, number)])
    for slot, (place, part) in enumerate(draws):
        budget_mb = part * float(backlog.held_mb[0])
        drawn = backlog.draw(0, budget_mb, place, slot)
        parts_mb = [one.mb for one in (*drawn.segments, *(cut.segment() for cut in drawn.cuts))]
        assert sum(parts_mb) == pytest.approx(drawn.mb, abs=1e-5) and drawn.mb <= budget_mb + 1e-7
        drawn_mb += drawn.mb
        for cut in drawn.cuts:
            places[cut.job.id].add(place)
    assert all(len(one) == 1 for one in places.values())
    total_mb = sum(size for _, size in items) / BYTES_PER_MB
    assert drawn_mb + backlog.counted_mb() == pytest.approx(total_mb, abs=1e-5)
    assert backlog.held_mb[0] == pytest.approx(backlog.counted_mb(), abs=1e-5)
