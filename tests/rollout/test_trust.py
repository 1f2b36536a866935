import stat

import onnx
import pytest
from msgspec.structs import replace
from rollouts import bundle, history, running, start, swarm_on, version_of
from support import ROOT

from uavmec import UserError, load_scenario
from uavmec.agents.messages import Command, Parcel, Telemetry
from uavmec.errors import RunError
from uavmec.policy import inference
from uavmec.rollout.keys import OPERATOR, OperatorKeys
from uavmec.rollout.orders import Operator, Order
from uavmec.rollout.package import digest_of, load_package, pack_bundle, unpack
from uavmec.rollout.shelf import FolderShelf, MemoryShelf
from uavmec.rollout.signing import Refused, new_secret, sign

SHIPPED = ROOT / "models" / "access"
PACKAGE = pack_bundle(SHIPPED)["terminal"]


def overheard(policy="max-weight", keep=lambda message: True, **more):
    """A swarm, and all that has crossed its air."""
    log = []

    def air(name, message):
        log.append(message)
        return (0,) if keep(message) else ()

    return swarm_on(policy, air=air, **more), log


def last(log, kind):
    return next(message for message in reversed(log) if isinstance(message, kind))


def refusal(swarm, message):
    node = swarm.agents["terminal_0"]
    before = node.counts.refused_messages
    node.receive(message)
    assert node.counts.refused_messages == before + 1
    return node.follower.refusal


def test_a_command_that_is_not_the_grounds_own_is_refused():
    swarm, log = overheard()
    real = last(log, Command)
    payload, secret = real.content[64:].replace(b'"counter":1', b'"counter":9'), new_secret()
    ground_secret = swarm.ground.rollouts.keys.secret
    for content, successions, reason in (
        (b"", b"", "not signed"),
        (payload, b"", "unknown key"),
        (real.content[:64] + payload, b"", "altered"),
        (real.content[:-1], b"", "cut off"),
        (sign(secret, "directive", payload), b"", "unknown key"),
        (sign(secret, "directive", payload), sign(secret, "succession", secret), "unknown key"),
        (sign(ground_secret, "answer", payload), b"", "unknown key"),
        (real.content + bytes(200_000), b"", "over the limit"),
    ):
        assert reason in refusal(swarm, Command(content, successions))
    assert swarm.agents["terminal_0"].follower.directive.counter == 1
    swarm.run_slots(1)
    assert "over the limit" in swarm.operator().ask("status")["refusals"]["terminal_0"]


def test_a_rollback_is_obeyed_and_a_replay_is_not_even_after_a_restart():
    swarm, log = overheard()
    start(swarm, SHIPPED)
    swarm.operator().order("promote")
    swarm.run_slots(4)
    promotion = last(log, Command)
    swarm.operator().order("rollback")
    swarm.run_slots(2)
    del swarm.agents["ground"]
    for _ in range(2):
        assert "a replay" in refusal(swarm, promotion)
        assert "no signed command" in refusal(swarm, last(log, Parcel))
        swarm.run_slots(1)
        assert running(swarm) == {"max-weight"}
        swarm.boot("terminal_0")


def test_a_package_that_the_command_does_not_vouch_for_never_reaches_onnxruntime(monkeypatch):
    swarm, log = overheard(keep=lambda message: not isinstance(message, Parcel))
    start(swarm, SHIPPED)
    swarm.run_slots(3)
    real = last(log, Parcel)
    load_package.cache_clear()
    monkeypatch.delattr(inference.onnxruntime, "InferenceSession")
    for changes, reason in (
        ({"package": real.package[:-1]}, "cut off"),
        ({"package": real.package + b" "}, "oversized"),
        ({"package": real.package[:-1] + bytes([real.package[-1] ^ 1])}, "altered"),
        ({"version": "0" * 12}, "no signed command"),
    ):
        assert reason in refusal(swarm, replace(real, **changes))


def outside(model):
    weights = model.graph.initializer[0]
    weights.data_location = onnx.TensorProto.EXTERNAL
    weights.external_data.add(key="location", value="weights.bin")


def outside_in_a_constant(model):
    outside(model)
    weights = model.graph.initializer.pop(0)
    model.graph.node.insert(0, onnx.helper.make_node("Constant", [], [weights.name], value=weights))


def looping(model):
    model.graph.node.append(
        onnx.helper.make_node("Loop", [], ["x"], body=onnx.GraphProto(name="b"))
    )


def wider(model):
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_value += 1


@pytest.mark.parametrize(
    ("edit", "entry", "reason"),
    [
        (outside, {}, "outside file"),
        (outside_in_a_constant, {}, "outside file"),
        (looping, {}, "uses Loop"),
        (lambda model: setattr(model.graph.node[0], "domain", "com.x"), {}, "nodes do not run"),
        (wider, {}, "wrong shape"),
        (lambda model: None, {"outputs": ("a", "b")}, "the scenario takes"),
        (lambda model: None, {"inputs": ("moon",)}, "does not observe moon"),
        (lambda model: None, {"joint_agents": 10}, "one terminal can run"),
        (lambda model: setattr(model, "doc_string", "x" * 16_000_000), {}, "limit"),
    ],
)
def test_a_graph_is_vetted_before_onnxruntime_sees_it(monkeypatch, edit, entry, reason):
    swarm, (header, graph) = swarm_on("max-weight"), unpack(PACKAGE)
    edit(model := onnx.ModelProto.FromString(graph))
    graph = model.SerializeToString()
    entry = header.entry.model_copy(update=entry | {"sha256": digest_of(graph)})
    package = header.model_copy(update={"entry": entry}).encoded() + b"\n" + graph
    monkeypatch.delattr(inference.onnxruntime, "InferenceSession")
    with pytest.raises(UserError, match=reason):
        swarm.operator().order("start", package)
    assert history(swarm) == ["ground started", "live"]


def test_a_uav_actor_does_not_pass_for_a_terminals():
    package = pack_bundle(ROOT / "models" / "swarm")["uav"]
    with pytest.raises(Refused, match="one terminal can run"):
        load_package(package, "terminal", load_scenario("swarm"))


def test_orders_need_the_operators_key_and_count_once():
    swarm = swarm_on("shipped")
    ground, requests = swarm.ground.rollouts, []
    keys = OperatorKeys.load(swarm.home.within(OPERATOR))
    with pytest.raises(UserError, match="operator's key is not in"):
        Operator(MemoryShelf(), ground.answer)
    keys.model_copy(update={"secret": new_secret()}).save(stranger := MemoryShelf())
    with pytest.raises(UserError, match="unknown key"):
        Operator(stranger, ground.answer).order("rollback")
    for action in ("rotate", "rollback"):
        forged = Order(action=action, number=1, operator_key=bytes(32)).encoded()
        assert b"refused" in ground.answer(sign(new_secret(), "order", forged)).content

    def listening(request):
        requests.append(request)
        return ground.answer(request)

    Operator(swarm.home.within(OPERATOR), listening).order("rollback")
    swarm.boot("ground")
    assert b"a replay" in swarm.ground.rollouts.answer(requests[-1]).content
    assert history(swarm).count("rolled back") == 1
    old_answer = ground.answer(requests[0])
    with pytest.raises(RunError, match="replay"):
        Operator(swarm.home.within(OPERATOR), lambda request: old_answer).ask("status")


def test_a_forged_or_altered_report_sways_nothing(tmp_path):
    swarm, log = overheard("shipped")
    start(swarm, same := bundle(tmp_path, "same"))
    swarm.run_slots(5)
    real = next(one for one in reversed(log) if isinstance(one, Telemetry) and one.action)
    accusing = replace(real.standing, faults=[(version_of(same), 2, "made up")])
    for changes in (
        {"standing": accusing},
        {"terms": replace(real.terms, energy_j=0.0)},
        {"stamp": real.stamp._replace(slot=900)},
        {"stamp": real.stamp._replace(sender="terminal_0")},
        {"stamp": real.stamp._replace(auth=b"")},
    ):
        swarm.ground.receive(replace(real, **changes))
    status = swarm.operator().ask("status")
    assert (swarm.ground.counts.refused_messages, status["slot"]) == (5, 7) and status["rollout"]


def test_reports_of_an_earlier_run_are_no_evidence():
    first, log = overheard()
    first.run_slots(30)
    second = swarm_on("max-weight", home=first.home)
    for report in (one for one in log if isinstance(one, Telemetry)):
        second.ground.receive(report)
    assert second.operator().ask("status")["slot"] == 2


def test_rotation_reaches_a_node_that_was_away_and_ends_the_old_keys(tmp_path):
    swarm, log = overheard(home=FolderShelf(tmp_path / "home"))
    old_ground, old = swarm.ground.rollouts.keys.secret, MemoryShelf()
    OperatorKeys.load(swarm.home.within(OPERATOR)).save(old)
    del swarm.agents["terminal_0"]
    swarm.operator().order("rotate")

    def losing(request):
        answer = swarm.ground.rollouts.answer(request)
        if b"rotate" in request:
            raise RunError("no answer")
        return answer

    with pytest.raises(RunError):
        Operator(swarm.home.within(OPERATOR), losing).order("rotate")
    start(swarm, SHIPPED)
    swarm.operator().order("promote")
    swarm.boot("terminal_0")
    swarm.run_slots(5)
    assert running(swarm) == {version_of(SHIPPED)}
    swarm.boot("terminal_0")
    stolen = sign(old_ground, "directive", last(log, Command).content[64:])
    assert "unknown key" in refusal(swarm, Command(stolen, b""))
    with pytest.raises(UserError, match="unknown key"):
        Operator(old, swarm.ground.rollouts.answer).ask("status")
    modes = {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")}
    assert modes == {0o600, 0o700}
