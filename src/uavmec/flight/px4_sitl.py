"""Starting real PX4, as its own start-up scripts expect."""

import fcntl
import itertools
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from uavmec.errors import UserError
from uavmec.flight.gazebo import WORLD, model_name
from uavmec.flight.ports import is_free

if TYPE_CHECKING:
    from uavmec.flight.airfield import Airfield

OFFBOARD_PORT = 14580  # and the instance
_SIH_QUADROTOR, _GAZEBO_QUADROTOR = 10040, 4001
_LAND = 4
_MAX_INSTANCE = 250


def find(given: Path) -> Path:
    """The program, from itself, its build folder or a checkout."""
    for inside in ("", "px4", "bin/px4", "build/px4_sitl_default/bin/px4"):
        program = (given / inside).resolve()
        if program.is_file() and (program.parents[1] / "etc/init.d-posix/rcS").is_file():
            return program
    raise UserError(
        f"--px4: {given} has no PX4 simulator; give a checkout after `make px4_sitl_default`, or "
        "its bin/px4"
    )


def free_instances(count: int) -> list[int]:
    free = list(itertools.islice(filter(_is_free, range(_MAX_INSTANCE)), count))
    if len(free) < count:
        raise UserError(f"only {len(free)} PX4 instances are free on this machine; fly fewer")
    return free


def command(airfield: "Airfield", uav: int, folder: Path) -> tuple[list[str], dict[str, str]]:
    """With what to add to its environment. `folder` is new, so no stored parameter applies."""
    assert airfield.px4
    drain_s, least_fraction = airfield.drains.get(uav, (86_400.0, 1.0))
    parameters = {
        # On arming, that calibration sets its timer anew. Without real-time priority this can race
        # with PX4's timer thread, which then drops the timers of the simulated sensors.
        "IMU_GYRO_CAL_EN": 0,
        "COM_OBL_RC_ACT": _LAND,  # its own return knows no zones and no neighbours
        "COM_OF_LOSS_T": max(airfield.speed, 1.0),
        "NAV_DLL_ACT": 0,  # there is no ground station
        "SDLOG_BACKEND": 0,
        "SIM_BAT_DRAIN": drain_s,
        "SIM_BAT_MIN_PCT": 100.0 * least_fraction,
    }
    variables: dict[str, object]
    if airfield.gz:
        variables = {"SYS_AUTOSTART": _GAZEBO_QUADROTOR, "GZ_STANDALONE": 1, "GZ_WORLD": WORLD}
        variables["GZ_MODEL_NAME"] = model_name(uav)
    else:
        home = airfield.frame.geodetic(np.array(airfield.places_m[uav]))
        variables = dict(zip(("HOME_LAT", "HOME_LON", "HOME_ALT"), home, strict=True))
        variables |= {"SYS_AUTOSTART": _SIH_QUADROTOR, "SIM_SPEED_FACTOR": airfield.speed}
        parameters["SIH_WIND_E"] = -airfield.wind_mps  # from the west
    variables |= {f"PARAM_{name}": value for name, value in parameters.items()}
    words = "-d", "-i", airfield.addresses[uav], "-w", folder, airfield.px4.parents[1] / "etc"
    environment = {f"PX4_{name}": str(value) for name, value in variables.items()}
    return [str(one) for one in (airfield.px4, *words)], environment


def _is_free(instance: int) -> bool:
    """Its lock is in /tmp whatever TMPDIR says, and other network namespaces share it."""
    lock = Path(f"/tmp/px4_lock-{instance}")
    try:
        if lock.exists():
            with lock.open("r+") as file:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return is_free(OFFBOARD_PORT + instance)
