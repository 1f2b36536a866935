"""The operator's side of a conversation with the ground. Both directions are signed."""

import json
import secrets
from collections.abc import Callable, Iterable
from typing import Any, Literal

from pydantic import Field

from uavmec.errors import RunError, UserError
from uavmec.policy.bundle import Role
from uavmec.resources import user_path
from uavmec.rollout.keys import Key, OperatorKeys
from uavmec.rollout.package import check_size, digest_of, pack_bundle, unpack
from uavmec.rollout.settings import TrialSettings, trial_settings
from uavmec.rollout.shelf import Record, Shelf
from uavmec.rollout.signing import Refused, Signed, new_secret, public_key, sign, verified

Action = Literal["status", "history", "start", "abort", "promote", "rollback", "rotate"]
READ_ONLY = ("status", "history")
_MAX_ANSWER_BYTES = 100_000_000


class Order(Record):
    """A line of JSON. The package of a `start` follows it."""

    action: Action
    nonce: str = Field(default_factory=secrets.token_hex)  # so that no old answer fits it
    number: int = 0  # of the operator's orders. Each is taken once, and in turn
    role: Role | None = None
    version: str = ""  # to abort or roll back, so that a verdict meanwhile turns it on no other
    reason: str = Field(default="", max_length=1_000)
    again: bool = False
    settings: TrialSettings | None = None
    operator_key: Key | None = None


class Operator:
    def __init__(self, shelf: Shelf, exchange: Callable[[bytes], Signed]) -> None:
        if (keys := OperatorKeys.load(shelf)) is None:
            raise UserError(
                f"the operator's key is not in {shelf}; give the swarm's --home, or copy its "
                "operator folder there"
            )
        self._shelf, self._keys, self._exchange = shelf, keys, exchange

    def ask(self, action: Literal["status", "history"]) -> dict[str, Any]:
        order = Order(action=action)
        try:
            return self._send(order, self._keys.secret)
        except UserError:
            if (secret := self._keys.next_secret) is None:
                raise
        answer = self._send(order, secret)  # a rotation went through, and its answer was lost
        self._keep(secret=secret, next_secret=None)
        return answer

    def order(self, action: Action, package: bytes = b"", **details: Any) -> dict[str, Any]:
        """Returns the status after it."""
        number = self.ask("status")["orders"] + 1
        if action == "rotate":
            self._keep(next_secret=(secret := self._keys.next_secret or new_secret()))
            details["operator_key"] = public_key(secret)
        order = Order(action=action, number=number, **details)
        answer = self._send(order, self._keys.secret, package)
        if action == "rotate":
            self._keep(secret=secret, next_secret=None)
        return answer

    def start(
        self, bundle: str, role: Role | None, pairs: Iterable[str], again: bool, reason: str
    ) -> dict[str, Any]:
        """`pairs` are KEY=VALUE changes to the trial's settings."""
        path = user_path(bundle)
        packages = pack_bundle(path.parent if path.is_file() else path)
        versions = self.ask("status")["versions"]
        roles = [one for one in packages if one in versions and role in (None, one)]
        if not roles:
            raise UserError(
                f"{path} has no {role or ' or '.join(versions)} actor that this swarm runs"
            )
        new = [
            one
            for one in roles
            if unpack(packages[one])[0].entry.version != versions[one]["stable"]
        ]
        if len(new) > 1:
            raise UserError(f"{path} has two new actors, which are tried in turn; give --role")
        role = (new or roles)[0]
        check_size(packages[role], UserError)
        settings = trial_settings(role, pairs)
        return self.order("start", packages[role], settings=settings, again=again, reason=reason)

    def _send(self, order: Order, secret: bytes, package: bytes = b"") -> dict[str, Any]:
        request = sign(secret, "order", order.encoded() + b"\n" + package)
        try:
            signed = self._exchange(request)
            payload, key = verified(self._keys.ground_key, "answer", signed, _MAX_ANSWER_BYTES)
        except Refused as refused:
            raise UserError(f"{refused}; are the keys in {self._shelf} this swarm's?") from None
        answer: dict[str, Any] = json.loads(payload)
        if answer.pop("to") != digest_of(request):
            raise RunError("the answer is a replay; see `uavmec rollout status` for what holds")
        if key != self._keys.ground_key:
            self._keep(ground_key=key)
        if "refused" in answer:
            raise UserError(f"the ground refused: {answer['refused']}")
        return answer

    def _keep(self, **changes: bytes | None) -> None:
        self._keys = self._keys.model_copy(update=changes)
        self._keys.save(self._shelf)
