import hashlib
import typing

import pytest

from uavmec import load_scenario
from uavmec.agents import messages
from uavmec.agents.authentication import Seal
from uavmec.agents.local import LocalSwarm
from uavmec.agents.run import Run
from uavmec.worlds.figures import Terms

KINDS = [
    kind for kind in vars(messages).values() if getattr(kind, "__base__", None) is messages.Message
]
SAMPLES = {float: 1 / 3, int: 2**62 + 1, bool: True, str: "uav_1", bytes: b"\x00\xff"}


def sample(kind):
    if typing.get_origin(kind) is list:
        return [sample(*typing.get_args(kind))] * 2
    if kind in SAMPLES:
        return SAMPLES[kind]
    return kind(**{name: sample(hint) for name, hint in typing.get_type_hints(kind).items()})


def by_post(message, wire=lambda post: post):
    from uavmec.ros import letters

    post = wire(letters.post_of(letters.Sack([letters.letter_of(message)])))
    (letter,) = letters.sack_of(post).letters
    return letter.opened()


@pytest.mark.parametrize(
    "kind", [*KINDS, messages.Stamp, messages.Segment, messages.Piece, messages.Counts, Terms]
)
def test_each_message_has_a_twin_with_the_same_fields(kind):
    from uavmec_msgs import msg

    fields = getattr(msg, kind.__name__).get_fields_and_field_types()
    assert fields.keys() == typing.get_type_hints(kind).keys()
    assert not any("float" in name for name in fields.values())  # float64 is called double


def test_every_message_survives_the_wire_exactly():
    from rclpy.serialization import deserialize_message, serialize_message

    from uavmec.ros import codec

    def wire(ros_message):
        return deserialize_message(serialize_message(ros_message), type(ros_message))

    for kind in KINDS:
        message = sample(kind)
        assert codec.decode(wire(codec.encode(message))) == message
        assert by_post(message, wire) == message
        if kind not in messages.READINGS:
            assert codec.unpack(wire(codec.pack([message]))) == [message]


def test_tags_are_those_of_earlier_versions():
    """Or a swarm could not be upgraded one node at a time."""
    seal, tags = Seal("uav_1", lambda other: b"k" * 32), hashlib.sha256()
    for message in map(sample, KINDS):
        message.stamp = message.stamp._replace(auth=b"")
        seal.put_on(message)
        tags.update(message.stamp.auth)
    assert tags.hexdigest() == "8d234e9ec396362674b6d8c19eb0a14e3c4bee761570443e0a7125844440ca11"


@pytest.mark.parametrize("kind", ["fleet", "swarm"])
def test_what_nodes_really_send_is_still_authentic_after_the_wire(kind):
    """A whole number where the wire has a float would change the tag."""
    from uavmec.ros import codec

    kinds = set()

    def air(name, message):
        kinds.add(type(message))
        swarm.agents[name].receive(*codec.unpack(codec.pack([by_post(message)])))
        return ()

    run = Run(load_scenario(kind, ["channel.loss=0.1"]), 0, 12)
    swarm = LocalSwarm(run, "shipped", air, handlers={"echo": bytes})
    for name in run.roster.terminals * 3:
        swarm.submit(name, "echo", bytes(100_000))
    assert swarm.run_to_end()["refused_messages"] == 0
    jobs = {messages.Answer, messages.Custody, messages.Receipt} if kind == "swarm" else set()
    assert kinds >= {messages.Work, messages.Recall, messages.Intent, *jobs}
