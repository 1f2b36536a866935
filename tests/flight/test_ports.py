"""A take-off over each kind of wire."""

import socket
import time
from contextlib import ExitStack

import pytest
from flights import duty_for, pseudo_terminal, serving

from uavmec.errors import UserError
from uavmec.flight.airfield import free_ports
from uavmec.flight.autopilot import State
from uavmec.flight.link import Link
from uavmec.flight.ports import open_port

SPEED = 20.0


@pytest.mark.parametrize("kind", ["serial", "tcp", "udpin"])
def test_it_takes_off_and_streams_while_its_caller_is_busy(kind):
    duty = duty_for(["uavs.height_m=10"], "once", speed=SPEED)
    with ExitStack() as stack:
        if kind == "serial":
            descriptor, url = stack.enter_context(pseudo_terminal())
            port = open_port(url)
        elif kind == "tcp":
            server = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            port = open_port(f"tcp:127.0.0.1:{server.getsockname()[1]}")
            descriptor = stack.enter_context(server.accept()[0]).fileno()
        else:
            (number,), own = free_ports(1), socket.socket(type=socket.SOCK_DGRAM)
            port = open_port(f"udpin:127.0.0.1:{number}")
            stack.enter_context(own).connect(("127.0.0.1", number))
            descriptor = own.fileno()
        stand_in = stack.enter_context(serving(descriptor, duty))
        link = Link(port, duty, None)
        stack.callback(link.close)
        link.start()
        deadline_s = time.monotonic() + 60.0
        while link.sighting().state != State.FLYING:
            assert time.monotonic() < deadline_s, link.sighting().doing
            time.sleep(0.02)
        from_s = stand_in.commander.now_s
        while stand_in.commander.now_s < from_s + 1.5 * SPEED:  # longer than its time-out
            sum(range(1000))
        assert link.sighting().state == State.FLYING and not stand_in.commander.in_failsafe


@pytest.mark.parametrize(
    "url", ["", "/bin/sh", "udp:1", "tcp:127.0.0.1:99999", "udpin:127.0.0.1:5@6", "serial:/gone"]
)
def test_a_bad_address_is_refused_by_name(url):
    with pytest.raises(UserError, match=f"{url}.* (is not a vehicle's address|cannot be opened)"):
        open_port(url)
