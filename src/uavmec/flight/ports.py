"""The wires to an autopilot: UDP, TCP and serial. One that breaks is opened again."""

import re
import select
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

import serial

from uavmec.errors import UserError

_FORMS = "udpin:HOST:PORT, udpout:HOST:PORT[@OWN_PORT], tcp:HOST:PORT or serial:DEVICE[:BAUD]"
_NETWORK = re.compile(r"(udpin|udpout|tcp):([\w.-]+):(\d{1,5})(?:@(\d{1,5}))?", re.ASCII)
_SERIAL = re.compile(r"serial:(.+?)(?::(\d{4,7}))?", re.ASCII)
_USUAL_BAUD = 921_600
_REOPEN_S = 0.5
_MAX_DATAGRAMS = 2_000  # in one read, so that a flood cannot hold the setpoints up


class Port(Protocol):
    def read(self, wait_s: float) -> bytes: ...

    def write(self, content: bytes) -> None: ...

    def close(self) -> None: ...


def port_opener(url: str) -> Callable[[], Port]:
    if found := _SERIAL.fullmatch(url):
        return partial(_Stream, found[1], int(found[2] or _USUAL_BAUD))
    found = _NETWORK.fullmatch(url)
    kind, host, number, own = found.groups() if found else ("", "", "0", None)
    if not 0 < int(number) < 2**16 or int(own or 0) >= 2**16 or (own and kind != "udpout"):
        raise UserError(f"{url!r} is not a vehicle's address; write {_FORMS}")
    if kind == "tcp":
        return partial(_Stream, f"socket://{host}:{number}", _USUAL_BAUD)
    return partial(_Datagrams, (host, int(number)), int(own or 0) if kind == "udpout" else None)


def open_port(url: str) -> Port:
    try:
        return port_opener(url)()
    except (OSError, ValueError) as error:
        raise UserError(f"{url} cannot be opened: {error}") from None


def is_free(udp_port: int) -> bool:
    with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", udp_port))
        return True
    return False


class _Datagrams:
    """It keeps to its first peer, as PX4 does."""

    def __init__(self, address: tuple[str, int], own_port: int | None) -> None:
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._has_peer = own_port is not None
        if own_port is None:
            self._socket.bind(address)
        else:
            self._socket.bind(("", own_port))
            self._socket.connect(address)

    def read(self, wait_s: float) -> bytes:
        select.select([self._socket], [], [], wait_s)
        parts: list[bytes] = []
        with suppress(OSError):  # nothing more has come, or the peer is not there yet
            while len(parts) < _MAX_DATAGRAMS:
                content, peer = self._socket.recvfrom(2**16)
                parts.append(content)
                if not self._has_peer:
                    self._socket.connect(peer)
                    self._has_peer = True
        return b"".join(parts)

    def write(self, content: bytes) -> None:
        with suppress(OSError):
            self._socket.send(content)

    def close(self) -> None:
        self._socket.close()


class _Stream:
    def __init__(self, name: str, baud: int) -> None:
        self._wire: Any = serial.serial_for_url(name, baud, timeout=0, write_timeout=0.02)

    def read(self, wait_s: float) -> bytes:
        try:
            if not self._wire.is_open:
                time.sleep(_REOPEN_S)
                self._wire.open()
            select.select([self._wire], [], [], wait_s)
            return bytes(self._wire.read(2**16))
        except OSError:
            self.close()
            return b""

    def write(self, content: bytes) -> None:
        with suppress(OSError):
            self._wire.write(content)

    def close(self) -> None:
        self._wire.close()
