"""A terminal's process runs the physics without numba, and must get the simulator's bits."""

import subprocess
import sys

# It prints a digest of all that terminals send, under random readings and grants.
TERMINALS = """
import hashlib, sys, warnings
import numpy as np
from uavmec.physics.compiled import interpret

if sys.argv[1] == "interpreted":
    interpret()
from uavmec import load_scenario
from uavmec.agents.authentication import ENCODER
from uavmec.agents.crew import make_worker
from uavmec.agents.messages import Arrivals, Gains, Grant, Holdings, Stamp
from uavmec.agents.run import Run
from uavmec.agents.schedule import PHASES
from uavmec.policy.loading import load_policy
from uavmec.rollout.host import Host

warnings.simplefilter("error")
random, digest = np.random.default_rng(1), hashlib.sha256()
for changes in (
    [],
    ["terminals.cpu_w_per_hz3=0", "terminals.deadline_s=3"],
    ["terminals.max_power_w=0", "slot_s=0.3", "uavs.admissions=0"],
):
    run = Run(load_scenario("access", changes), 0, 0)
    terminal = make_worker("terminal_0", run, 1, load_policy("max-weight", run.scenario), Host())
    for slot in range(700):
        gains = 10 ** random.uniform(-18, -5, 3) * (random.random(3) < 0.9)
        heard = [("", Gains(gains.tolist(), [0.0] * 3))]
        heard += [("", Arrivals(random.exponential(1.5, random.integers(6)).tolist(), []))]
        for radio in run.roster.radios:
            heard += [(radio, Holdings(bool(random.random() < 0.8), [0], [random.exponential(9)]))]
            heard += [(radio, Grant(*random.uniform(0, 4, 4).tolist()))] * (random.random() < 0.5)
        for sender, message in heard:
            message.stamp = Stamp(sender, slot=slot)
            terminal.receive(message)
        digest.update(ENCODER.encode(terminal.advance(PHASES * slot + PHASES - 1)))
    assert not terminal.counts.refused_messages
print(digest.hexdigest(), "numba" in sys.modules)
"""


def test_terminals_send_the_same_bits_without_numba():
    interpreted, compiled = (
        subprocess.check_output([sys.executable, "-c", TERMINALS, way], text=True).split()
        for way in ("interpreted", "compiled")
    )
    assert interpreted == [compiled[0], "False"] and compiled[1] == "True"
