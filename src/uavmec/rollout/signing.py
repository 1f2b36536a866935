"""Ed25519 signatures. Nothing is parsed before its signature has been checked."""

from typing import Literal, NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

# A signature made for one purpose is worthless for another.
Purpose = Literal["directive", "order", "answer", "succession"]
MAX_SUCCESSIONS = 256
_SIGNATURE_BYTES, _KEY_BYTES = 64, 32
_LINK_BYTES = _SIGNATURE_BYTES + _KEY_BYTES


class Refused(Exception):
    """Something that came over the network is not acted on. The message says why."""


class Unsigned(Refused):
    """It does not have a signature that is trusted."""


class Signed(NamedTuple):
    content: bytes  # a signature, then what it signs
    successions: bytes = b""  # each later key of the signer, signed by the one before


def new_secret() -> bytes:
    return Ed25519PrivateKey.generate().private_bytes_raw()


def public_key(secret: bytes) -> bytes:
    return Ed25519PrivateKey.from_private_bytes(secret).public_key().public_bytes_raw()


def sign(secret: bytes, purpose: Purpose, payload: bytes) -> bytes:
    return Ed25519PrivateKey.from_private_bytes(secret).sign(_bound(purpose, payload)) + payload


def verified(key: bytes, purpose: Purpose, signed: Signed, max_bytes: int) -> tuple[bytes, bytes]:
    """The payload, and the key to trust from now on: `key`, or a successor of it."""
    content, successions = signed
    if len(content) > max_bytes or len(successions) > MAX_SUCCESSIONS * _LINK_BYTES:
        raise Refused(f"the {purpose} is over the limit of {max_bytes:,} bytes")
    if len(content) <= _SIGNATURE_BYTES:
        raise Unsigned(f"the {purpose} is not signed")
    if _is_signed(key, purpose, content):
        return content[_SIGNATURE_BYTES:], key
    for first in range(0, len(successions) - _LINK_BYTES + 1, _LINK_BYTES):
        link = successions[first : first + _LINK_BYTES]
        key = link[_SIGNATURE_BYTES:] if _is_signed(key, "succession", link) else key
    if not _is_signed(key, purpose, content):
        raise Unsigned(f"the {purpose} was altered, cut off, or signed with an unknown key")
    return content[_SIGNATURE_BYTES:], key


def _is_signed(key: bytes, purpose: Purpose, content: bytes) -> bool:
    signature, payload = content[:_SIGNATURE_BYTES], content[_SIGNATURE_BYTES:]
    try:
        Ed25519PublicKey.from_public_bytes(key).verify(signature, _bound(purpose, payload))
    except InvalidSignature:
        return False
    return True


def _bound(purpose: Purpose, payload: bytes) -> bytes:
    return f"uavmec {purpose} 1\n".encode() + payload
