"""One process's end of the post, which all of its nodes share under the emulator."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from uavmec_msgs import msg

from uavmec.agents.messages import Message
from uavmec.ros import letters
from uavmec.ros.plain_node import AIR_QOS, QOS, PlainNode

_LOOK_S = 0.1
Hear = Callable[[list[Message]], None]


class PostOffice:
    def __init__(self, first: PlainNode, air: Any) -> None:
        """Its topics and its timer belong to the process's `first` node, as `air` does."""
        self._node, self._air = first, air
        self._hearers: dict[str, Hear] = {}
        self._letters: list[letters.Letter] = []
        self._is_known = self._is_due = False
        self.is_open = False  # if not, nodes send frames
        self._out = first.create_publisher(msg.Post, "post", QOS)
        first.create_subscription(msg.Post, "~/post", self._on_post, AIR_QOS)
        first.create_timer(_LOOK_S, self._look, clock=first.steady)

    def serve(self, name: str, hear: Hear) -> None:
        self._hearers[name] = hear

    def send(self, outgoing: Iterable[Message]) -> None:
        self._letters += map(letters.letter_of, outgoing)
        if self._letters and not self._is_due:
            self._is_due = True
            self._node.executor.create_task(self._dispatch)  # after the other nodes' turns

    def _look(self) -> None:
        """A second reader of the air is a tool, which is to see every frame."""
        reached = self._out.get_subscription_count() > 0
        self.is_open = reached and self._air.get_subscription_count() == 1
        if reached and not self._is_known:
            self._out.publish(letters.post_of(letters.Sack([], [*self._hearers])))

    def _on_post(self, post: Any) -> None:
        mail: dict[str, list[Message]] = defaultdict(list)
        for letter in letters.sack_of(post).letters:
            try:
                message = letter.opened()
            except letters.UNREADABLE:  # the emulator passes a stranger's on with the rest
                continue
            for name in letter.to:
                mail[name].append(message)
        self._is_known = self._is_due = True
        for name, messages in mail.items():
            if hear := self._hearers.get(name):
                hear(messages)
        self._dispatch()

    def _dispatch(self) -> None:
        sack, self._letters, self._is_due = letters.Sack(self._letters), [], False
        if sack.letters:
            self._out.publish(letters.post_of(sack))
