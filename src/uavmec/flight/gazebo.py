"""Gazebo: finding it, a world for a run, and its vehicles as bodies for the stand-in."""

import os
import secrets
import shutil
import subprocess
import sys
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from uavmec.arrays import Floats
from uavmec.errors import RunError
from uavmec.flight.bodies import limited
from uavmec.resources import share_dir

if TYPE_CHECKING:
    from uavmec.flight.airfield import Airfield

WORLD = "uavmec"
_STANDING_M = 0.1  # the height of the model's centre, on the ground
_VELOCITY_GAIN = 2.5  # per second, of the world's velocity controllers
_LEARNING_RATE = 0.5  # per second, of what wind and drag take away


def find(bridged: bool) -> Path:
    """That of UAVMEC_GZ, of `make sitl`, or of the system. `bridged` needs its Python bindings."""
    wanted = os.environ.get("UAVMEC_GZ")
    found = shutil.which(wanted or Path(sys.prefix, "gazebo", "bin", "gz"))
    if not (wanted or found) and (found := shutil.which("gz")) and bridged:
        variables = os.environ | environment(Path(found))
        command = bridge_command(Path(found), 0)
        if subprocess.run(command, input=b"", capture_output=True, env=variables).returncode:
            found, wanted = None, f"The Python binding of {found}"
    if not found:
        raise RunError(
            f"{wanted or 'Gazebo'} is missing. Run `make sitl` in the checkout, or install Gazebo "
            "Harmonic or Jetty with its Python bindings, or set UAVMEC_GZ to its gz"
        )
    return Path(found)


def model_name(uav: int) -> str:
    return f"uav_{uav}"


def environment(gz: Path) -> dict[str, str]:
    """What to add: a partition of its own, on loopback."""
    path = f"{gz.parent}{os.pathsep}{os.environ.get('PATH', '')}"
    partition = f"uavmec-{secrets.token_hex(8)}"
    return {"GZ_IP": "127.0.0.1", "GZ_RELAY": "", "GZ_PARTITION": partition, "PATH": path}


def world_text(airfield: "Airfield") -> str:
    import jinja2

    loader = jinja2.FileSystemLoader(share_dir() / "sim" / "gazebo")
    templates = jinja2.Environment(loader=loader, undefined=jinja2.StrictUndefined)
    own = {"world": WORLD, "standing_m": _STANDING_M, "velocity_gain": _VELOCITY_GAIN}
    return templates.get_template("world.sdf.jinja").render(
        dict(airfield) | own, model_name=model_name
    )


def bridge_command(gz: Path, count: int) -> list[str]:
    """Gazebo's bindings load only in the Python that they were built for."""
    beside = gz.with_name("python3")
    script = Path(__file__).with_name("gazebo_bridge.py")
    python = beside if beside.exists() else "/usr/bin/python3"
    return [str(python), "-u", str(script), *map(model_name, range(count))]


class GazeboBody:
    def __init__(self, uav: int, position_m: Floats, bridge: IO[bytes]) -> None:
        self._uav, self._bridge = uav, bridge
        self.position_m, self.velocity_mps = position_m, np.zeros(3)
        self._time_s, self._shortfall_mps = 0.0, np.zeros(3)

    def locate(self, time_s: float, centre_m: Floats) -> float:
        """Returns the time since the last call."""
        step_s, self._time_s = time_s - self._time_s, time_s
        position_m = centre_m - [0.0, 0.0, _STANDING_M]
        self.velocity_mps = (position_m - self.position_m) / max(step_s, 1e-3)
        self.position_m = position_m
        return step_s

    def fly(self, velocity_mps: Floats | None, acceleration_mps2: Floats, step_s: float) -> None:
        words: list[float] = []
        if velocity_mps is None or self.position_m[2] < _STANDING_M:
            self._shortfall_mps[:] = 0.0
        if velocity_mps is not None:
            missed_mps = _LEARNING_RATE * step_s * (velocity_mps - self.velocity_mps)
            self._shortfall_mps = limited(self._shortfall_mps + missed_mps, 3.0, 0.5, 0.5)
            asked_mps = velocity_mps + self._shortfall_mps + acceleration_mps2 / _VELOCITY_GAIN
            words = asked_mps.tolist()
        self._bridge.write(f"{self._uav} {' '.join(map(str, words))}\n".encode())
