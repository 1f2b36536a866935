"""A client on its port, in a thread of its own, so that setpoints wait for nothing else."""

import logging
import struct
import threading
import time
from contextlib import suppress
from typing import BinaryIO

from pymavlink.dialects.v20 import common as mavlink

from uavmec.arrays import Floats
from uavmec.flight.autopilot import Sighting, State
from uavmec.flight.client import Client
from uavmec.flight.codec import make_codec
from uavmec.flight.duty import Duty
from uavmec.flight.ports import Port
from uavmec.flight.px4 import Mode
from uavmec.physics.walls import keeps_clear, way_to

_WAIT_S = 0.03
_HAND_OVER_S = 2.0
_log = logging.getLogger(__name__)


class Link:
    def __init__(self, port: Port, duty: Duty, tlog: BinaryIO | None) -> None:
        # Compiled now, and not in the air.
        keeps_clear(duty.airspace, (0.0, 0.0), way_to(duty.airspace, (0.0, 0.0), (0.0, 0.0))[:2])
        self._port, self._tlog = port, tlog
        self._codec = make_codec(self, 1, mavlink.MAV_COMP_ID_ONBOARD_COMPUTER)
        self.client = Client(duty, self._codec)
        self.muted = False  # for flight tests: nothing is sent
        self._lock, self._closing = threading.Lock(), False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._unix_s = time.time() - time.monotonic()  # so that the log's time never steps
        self._wall_s = 0.0

    def start(self) -> None:
        self._thread.start()

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def restart_client(self) -> None:
        """As after a crash of its node."""
        with self._lock:
            self.client = Client(self.client.duty, self._codec)

    def sighting(self) -> Sighting:
        with self._lock:
            return self.client.sighting()

    def move(self, goal_m: Floats, duration_s: float) -> None:
        with self._lock:
            self.client.move(goal_m, duration_s)

    def land(self, at_once: bool = False) -> None:
        with self._lock:
            self.client.land(at_once)

    def take_off(self) -> None:
        with self._lock:
            self.client.take_off()

    def close(self, patiently: bool = True) -> None:
        """A landing that was asked for is given a moment to begin."""
        deadline_s, client = time.monotonic() + _HAND_OVER_S, self.client
        while patiently and self.is_alive and time.monotonic() < deadline_s:
            if client.state != State.LANDING or client.readings.mode == Mode.LAND:
                break
            time.sleep(_WAIT_S)
        self._closing = True
        if self.is_alive:
            self._thread.join()
        self._port.close()
        if self._tlog:
            with suppress(OSError):
                self._tlog.close()

    def pump(self, received: bytes, wall_s: float) -> None:
        with self._lock:
            self._wall_s, readings = wall_s, self.client.readings
            for message in self._codec.parse_buffer(received) or ():
                if message.get_type() != "BAD_DATA":
                    readings.take(message)
                    self._note(message.get_msgbuf())
            if readings.address:
                self._codec.srcSystem = readings.address[0]
            self.client.step(wall_s)

    def write(self, content: bytes) -> None:
        if not self.muted:
            self._port.write(content)
            self._note(content)

    def _run(self) -> None:
        try:
            while not self._closing:
                self.pump(self._port.read(_WAIT_S), time.monotonic())
        finally:
            self.client.release("its link has ended")

    def _note(self, frame: bytes) -> None:
        """A full disk ends the log, and not the flight."""
        try:
            if self._tlog:
                self._tlog.write(
                    struct.pack(">Q", int((self._unix_s + self._wall_s) * 1e6)) + frame
                )
        except OSError as error:
            _log.warning("the flight log ends here: %s", error.strerror)
            self._tlog = None
