"""The process of a run's simulated vehicles: stand-ins, Gazebo, or PX4."""

import os
import select
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from uavmec.errors import RunError
from uavmec.flight import gazebo, px4_sitl
from uavmec.flight.airfield import Airfield
from uavmec.flight.bodies import Body, PointMass
from uavmec.flight.children import Children
from uavmec.flight.px4 import OFFBOARD_LOSS_S, Mode
from uavmec.flight.stand_in import Settings, StandIn
from uavmec.stopping import ignore_stop_signals, stop_with_parent

STEP_S = 0.05
_WATCH_S = 0.1
_SLIP_S = 0.02  # of the wall clock: a process that is held up for longer lets its time slip


def settings_of(airfield: Airfield, uav: int) -> Settings:
    """As `px4_sitl` sets PX4 up."""
    drain = airfield.drains.get(uav, (1.0, 1.0))
    return Settings(OFFBOARD_LOSS_S * max(airfield.speed, 1.0), Mode.LAND, False, *drain)


class _Served:
    """A stand-in on its port. It answers whoever spoke last."""

    def __init__(self, airfield: Airfield, uav: int, body: Body) -> None:
        self._socket, self._peer = socket.socket(type=socket.SOCK_DGRAM), None
        self._socket.bind(("127.0.0.1", airfield.addresses[uav]))
        self._socket.setblocking(False)
        self._outgoing = bytearray()
        self._news: object = None
        self.write = self._outgoing.extend
        self._stand_in = StandIn(uav + 1, airfield.frame, body, self, settings_of(airfield, uav))

    def step(self, step_s: float) -> None:
        with suppress(BlockingIOError):
            while True:
                content, self._peer = self._socket.recvfrom(2**16)
                self._stand_in.receive(content)
        commander = self._stand_in.commander
        if (news := (self._peer, commander.mode, commander.armed)) != self._news:
            self._news = news
            self._stand_in.beat_now()  # or a swarm's start would wait for two heartbeats
        self._stand_in.step(step_s)
        if self._peer and self._outgoing:
            with suppress(OSError):
                self._socket.sendto(self._outgoing, self._peer)
        self._outgoing.clear()


def _point_masses(airfield: Airfield) -> Iterator[None]:
    places_m = enumerate(np.array(airfield.places_m))
    served = [_Served(airfield, uav, PointMass(place_m)) for uav, place_m in places_m]
    due_s = time.monotonic()
    while True:
        for one in served:
            one.step(STEP_S)
        due_s = max(due_s + STEP_S / airfield.speed, time.monotonic() - _SLIP_S)
        while (wait_s := due_s - time.monotonic()) > _WATCH_S:
            time.sleep(_WATCH_S)
            yield
        time.sleep(max(wait_s, 0.0))
        yield


def _gazebo_bodies(airfield: Airfield, children: Children) -> Iterator[None]:
    assert airfield.gz
    command = gazebo.bridge_command(airfield.gz, len(airfield.places_m))
    bridge = children.start("Gazebo's bridge", command, {}, piped=True)
    assert bridge.stdin and bridge.stdout
    places_m = enumerate(np.array(airfield.places_m))
    bodies = [gazebo.GazeboBody(uav, place_m, bridge.stdin) for uav, place_m in places_m]
    served, rest = [_Served(airfield, uav, body) for uav, body in enumerate(bodies)], b""
    while True:
        if select.select([bridge.stdout], [], [], _WATCH_S)[0]:
            *lines, rest = (rest + bridge.stdout.read(2**16)).split(b"\n")
            for number, time_s, *centre_m in map(bytes.split, lines):
                step_s = bodies[int(number)].locate(float(time_s), np.array(centre_m, float))
                with suppress(BrokenPipeError):  # the check of the children says why
                    served[int(number)].step(step_s)
        yield


def _px4(airfield: Airfield, children: Children, folder: Path) -> Iterator[None]:
    for uav in range(len(airfield.places_m)):
        children.start(f"PX4 {uav}", *px4_sitl.command(airfield, uav, folder / str(uav)))
    while True:
        time.sleep(_WATCH_S)
        yield


def _run(airfield: Airfield, folder: Path, signals: list[int]) -> None:
    environment = {key: one for key, one in os.environ.items() if not key.startswith("PX4_")}
    environment |= gazebo.environment(airfield.gz) if airfield.gz else {}
    with Children(folder, environment) as children:
        steps = _point_masses(airfield)
        if airfield.gz:
            (world := folder / "world.sdf").write_text(gazebo.world_text(airfield))
            children.start("Gazebo", [str(airfield.gz), "sim", "-s", "-r", str(world)], {})
            steps = _gazebo_bodies(airfield, children)
        for _ in _px4(airfield, children, folder) if airfield.px4 else steps:
            if signals:
                return
            children.check()


def main() -> int:
    parent, described = sys.argv[1:]
    signals = stop_with_parent(int(parent))
    try:
        with tempfile.TemporaryDirectory(prefix="uavmec-vehicles-") as folder:
            _run(Airfield.model_validate_json(described), Path(folder), signals)
    except (RunError, OSError) as error:
        print(f"uavmec: the vehicles failed: {error}", file=sys.stderr)
        return 1
    finally:
        ignore_stop_signals()
    return 0


if __name__ == "__main__":
    sys.exit(main())
