"""What a start with warm caches may import."""

import subprocess
import sys

import pytest

SIMULATE = """
import sys
from uavmec.cli.main import main
main(["simulate", sys.argv[1], "--episodes=1", "--slots=2"])
print([name for name in ("numba.np.arraymath", "scipy.linalg", "torch") if name in sys.modules])
"""
LAUNCH = """
import sys
from uavmec.ros.options import SwarmOptions, checked_scenario, vehicles_of
import uavmec.agents.ground, uavmec.flight.host
assert vehicles_of(SwarmOptions(), checked_scenario(SwarmOptions()))
assert "numba" not in sys.modules
"""


@pytest.mark.parametrize("kind", ["fleet", "swarm"])
def test_cached_code_runs_without_numbas_compiler(kind):
    for _ in ("compiles if need be", "loads"):
        output = subprocess.check_output([sys.executable, "-c", SIMULATE, kind], text=True)
    assert output.splitlines()[-1] == "[]"


def test_what_calls_no_compiled_code_imports_no_numba():
    subprocess.run([sys.executable, "-c", LAUNCH], check=True)
