"""Clients and stand-ins wired in memory, on a clock that takes no time."""

import os
import random
import threading
import tty
from contextlib import contextmanager, suppress

import numpy as np

from uavmec import load_scenario
from uavmec.flight.airfield import Airfield, FlightOptions
from uavmec.flight.bodies import PointMass
from uavmec.flight.codec import make_codec
from uavmec.flight.duty import duty_of, with_margin
from uavmec.flight.host import settings_of
from uavmec.flight.link import Link
from uavmec.flight.stand_in import Settings, StandIn
from uavmec.scenario import derived
from uavmec.study.flights import flying

STEP_S = 0.1
ORIGIN = ["origin.latitude_deg=-37.8", "origin.longitude_deg=144.96", "origin.altitude_m=20"]


class Pipe:
    def __init__(self, keep=lambda content: True):
        self.keep, self._content = keep, b""

    def write(self, content):
        self._content += content if self.keep(content) else b""

    def read(self):
        content, self._content = self._content, b""
        return content

    def close(self):
        pass


class Bench:
    def __init__(self, duty, at_m=None, settings=None, tlog=None, system=7):
        at_m = duty.home_m * [1, 1, 0] if at_m is None else np.array(at_m, float)
        self.up, self.down, self.wall_s = Pipe(), Pipe(), 0.0
        settings = settings or Settings(least_battery_fraction=1.0)
        self.stand_in = StandIn(system, duty.frame, PointMass(at_m), self.down, settings)
        self.commander, self.body = self.stand_in.commander, self.stand_in.body
        self.link = Link(self.up, duty, tlog)
        self.pilot = make_codec(self.up, 255, 190)

    def step(self):
        self.wall_s += STEP_S
        self.stand_in.receive(self.up.read())
        self.stand_in.step(STEP_S)
        self.link.pump(self.down.read(), self.wall_s)

    def run(self, seconds, until=None):
        """Fails unless it reaches the state `until`."""
        for _ in range(round(seconds / STEP_S)):
            self.step()
            if self.link.client.state == until:
                return
        assert until is None, self.link.sighting().doing

    def lose(self, fraction, seed):
        lots = random.Random(seed)
        self.up.keep = self.down.keep = lambda content: lots.random() >= fraction


def duty_for(changes=(), arming="always", uav=0, speed=1.0):
    scenario = with_margin(load_scenario("swarm", ["uavs.height_m=50", *ORIGIN, *changes]))
    return duty_of(scenario, uav, derived.uav_starts_m(scenario, 0)[uav], arming, speed)


@contextmanager
def in_memory(vehicles, duties, logs):
    airfield = Airfield.model_validate_json(vehicles.command[-1])
    benches = [
        Bench(duty, None, settings_of(airfield, uav), log.open("wb"), uav + 1)
        for uav, (duty, log) in enumerate(zip(duties, logs, strict=True))
    ]

    def wait():
        for bench in benches:
            bench.step()
        return benches[0].wall_s

    yield [bench.link for bench in benches], wait
    for bench in benches:
        bench.link.close()


def fly(name, folder, kind="swarm", changes=(), seed=0, slots=None):
    scenario = load_scenario(kind, changes)
    slots = slots or scenario.episode_slots
    plan = flying.Plan(scenario, FlightOptions(), "shipped", seed, slots, 1.0)
    return flying.fly(name, plan, folder, in_memory)


@contextmanager
def pseudo_terminal():
    """The far end, and the address of the near one."""
    far, near = os.openpty()
    tty.setraw(near)
    try:
        yield far, f"serial:{os.ttyname(near)}:921600"
    finally:
        os.close(far)
        os.close(near)


@contextmanager
def serving(descriptor, duty):
    """A stand-in at its home, behind a file descriptor, in place of a board."""
    out, stop = Pipe(), threading.Event()
    settings = Settings(loss_s=duty.speed, least_battery_fraction=1.0)
    stand_in = StandIn(1, duty.frame, PointMass(duty.home_m * [1, 1, 0]), out, settings)
    os.set_blocking(descriptor, False)

    def serve():
        while not stop.wait(STEP_S / duty.speed):
            with suppress(OSError):
                while content := os.read(descriptor, 2**16):
                    stand_in.receive(content)
            stand_in.step(STEP_S)
            with suppress(OSError):
                os.write(descriptor, out.read())

    (thread := threading.Thread(target=serve)).start()
    try:
        yield stand_in
    finally:
        stop.set()
        thread.join()
