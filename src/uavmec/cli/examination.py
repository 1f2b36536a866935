"""The doctor's checks. Each runs in a process of its own, where a crash is a finding too."""

import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

import uavmec

_PATIENCE_S = 120.0
_MISSING = 3  # an exit code
_REINSTALL = "Install it again: `make setup`, or `pip install .` in the checkout."
_LIBRARIES = (
    *("cryptography.hazmat.primitives.asymmetric.ed25519", "filelock", "flask", "jinja2"),
    *("matplotlib", "msgspec", "numba", "numpy", "onnx", "onnxruntime", "pettingzoo"),
    *("platformdirs", "plotly", "pydantic", "pymap3d", "pymavlink", "rosbags", "ruamel.yaml"),
    *("serial", "shapely", "waitress"),
)


class Finding(NamedTuple):
    name: str
    state: Literal["ok", "missing", "broken"]
    detail: str
    remedy: str


class Missing(Exception):
    """Not installed, which only some commands mind."""


def _libraries() -> str:
    faults = []
    for name in _LIBRARIES:
        try:
            import_module(name)
        except Exception as error:  # a library that is damaged may raise anything
            faults.append(f"{name.partition('.')[0]} ({error})")
    if faults:
        raise RuntimeError(f"cannot import {', '.join(faults)}")
    about = platform.python_version(), platform.system(), platform.machine()
    return f"uavmec {uavmec.__version__} on Python {', '.join(about)}"


def _policies() -> str:
    from uavmec.policy.loading import load_policy
    from uavmec.resources import share_dir
    from uavmec.scenario.loading import load_scenario
    from uavmec.scenario.schema import KINDS

    for kind in KINDS:
        load_policy("shipped", load_scenario(kind))
    return f"the scenarios and bundles in {share_dir()} load"


def _folders() -> str:
    import platformdirs

    from uavmec.files import make_writable_folder

    cache = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("uavmec")
    folders = [platformdirs.user_state_path("uavmec"), Path(cache)]
    for folder in folders:
        make_writable_folder(folder, "folder")
    return f"{folders[0]} and {folders[1]} can be written"


def _ros() -> str:
    if (distro := os.environ.get("ROS_DISTRO", "jazzy")) != "jazzy":
        raise RuntimeError(f"ROS 2 {distro} is sourced, and uavmec needs jazzy")
    if not find_spec("rclpy"):
        raise Missing("no rclpy, so no `up` and no jobs; `simulate` and `train` need none")
    from uavmec.ros.probe import round_trip

    return round_trip()


def _launch() -> str:
    if not (path := shutil.which("ros2")):
        raise Missing("no ros2 command; `uavmec up` starts the same swarm")
    return path


def _training() -> str:
    from uavmec.cli.arguments import NEEDED_BY

    if lacking := [one for needs in NEEDED_BY.values() for one in needs if not find_spec(one)]:
        raise Missing(f"no {', '.join(lacking)}, so no `train`, `compare`, `sweep` or `reproduce`")
    torch = import_module("torch")
    return (
        f"torch {torch.__version__}, {'with a GPU' if torch.cuda.is_available() else 'on the CPU'}"
    )


def _gazebo() -> str:
    from uavmec.errors import RunError, UserError
    from uavmec.flight import gazebo

    try:
        return str(gazebo.find(bridged=True))
    except (RunError, UserError):
        raise Missing("none with Python bindings, so no --backend gazebo") from None


_CHECKS: dict[str, tuple[Callable[[], str], str]] = {
    "libraries": (_libraries, _REINSTALL),
    "policies": (_policies, _REINSTALL),
    "folders": (_folders, "Set XDG_STATE_HOME and NUMBA_CACHE_DIR to folders that you can write."),
    "ROS 2": (
        _ros,
        "On Linux x86-64 run `make setup` in a shell with no ROS sourced. Elsewhere source Jazzy, "
        "and build ros2_ws with colcon (docs/install.md).",
    ),
    "ros2 launch": (_launch, "It comes with ROS 2 Jazzy from its own packages (docs/install.md)."),
    "training": (_training, "Run `make train-setup`, or `pip install '.[train]'`."),
    "Gazebo": (_gazebo, "Run `make gazebo`, which takes 3 GB."),
}


def examine() -> list[Finding]:
    with ThreadPoolExecutor(len(_CHECKS)) as pool:
        return list(pool.map(_finding, _CHECKS))


def _finding(name: str) -> Finding:
    command, remedy = [sys.executable, "-P", "-m", __name__, name], _CHECKS[name][1]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=_PATIENCE_S)
    except subprocess.TimeoutExpired:
        return Finding(name, "broken", f"its check had not ended after {_PATIENCE_S:g} s", remedy)
    said = done.stdout.strip() or done.stderr.strip() or f"its check died ({done.returncode})"
    if done.returncode == 0:
        return Finding(name, "ok", said.splitlines()[-1], "")
    state: Literal["missing", "broken"] = "missing" if done.returncode == _MISSING else "broken"
    return Finding(name, state, said.splitlines()[-1], remedy)


if __name__ == "__main__":
    try:
        print(_CHECKS[sys.argv[1]][0]())
    except Exception as error:
        print(" ".join(str(error).split()) or type(error).__name__)
        sys.exit(_MISSING if isinstance(error, Missing) else 1)
