"""Hosts on a switch, each a network namespace, with no way out of this machine."""

import os
import subprocess
import sys
import time
from pathlib import Path

_UNSHARE = ["unshare", "--net"] if os.geteuid() == 0 else ["unshare", "--map-root-user", "--net"]
_USER = [] if os.geteuid() == 0 else ["--user", "--preserve-credentials"]


def can_be_made():
    try:
        trial = [*_UNSHARE, "ip", "link", "add", "switch", "type", "bridge"]
        return subprocess.run(trial, capture_output=True).returncode == 0
    except FileNotFoundError:
        return False


class Hosts:
    def __init__(self, *names):
        self._pids, self.started = {}, []
        self._hold("switch", _UNSHARE)
        self._ip("switch", "link add switch type bridge mcast_snooping 0", "link set switch up")
        for number, name in enumerate(names, start=1):
            self._hold(name, [*self._on("switch"), "unshare", "--net"])
            self._ip("switch", f"link add {name} type veth peer name eth0 netns {self._pids[name]}")
            self._ip(name, f"address add 192.0.2.{number}/24 dev eth0", "link set eth0 up")
            self._ip(name, "link set lo up", "route add default dev eth0")
            self.connect(name)

    def start(self, host, command, **more):
        """With the DDS settings that a machine has by default, but for shared memory."""
        own = {
            key: one for key, one in os.environ.items() if not key.startswith(("FAST", "ROS_AUTO"))
        }
        environment = own | {"FASTDDS_BUILTIN_TRANSPORTS": "UDPv4", "OPENBLAS_NUM_THREADS": "1"}
        words = [*self._on(host), *map(str, command)]
        self.started.append(subprocess.Popen(words, env=environment, text=True, **more))
        return self.started[-1]

    def connect(self, host):
        self._ip("switch", f"link set {host} master switch up")

    def cut_off(self, host):
        self._ip("switch", f"link set {host} nomaster")

    def close(self):
        for process in self.started:
            process.kill()
            process.communicate()

    def _on(self, host):
        return ["nsenter", f"--target={self._pids[host]}", "--net", *_USER]

    def _ip(self, host, *commands):
        for command in commands:
            subprocess.run([*self._on(host), "ip", *command.split()], check=True)

    def _hold(self, name, prefix):
        holder = subprocess.Popen([*prefix, "cat"], stdin=subprocess.PIPE, stdout=sys.__stderr__)
        self.started.append(holder)
        self._pids[name] = holder.pid
        while Path(f"/proc/{holder.pid}/comm").read_text() != "cat\n":
            assert holder.poll() is None
            time.sleep(0.01)
