"""Learned offloading and flight policies for UAV edge computing."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that `uavmec --help` and light nodes load few libraries.
_PUBLIC = {
    "JobClient": "uavmec.ros.job_client",
    "JobError": "uavmec.jobs.outcome",
    "UserError": "uavmec.errors",
    "allocate_server": "uavmec.physics.allocation",
    "allocate_uplink": "uavmec.physics.allocation",
    "export_bundle": "uavmec.learn.outside",
    "load_scenario": "uavmec.scenario.loading",
    "pack_arrays": "uavmec.jobs.inference",
    "parallel_env": "uavmec.worlds.parallel",
    "unpack_arrays": "uavmec.jobs.inference",
}
__all__ = [name for name in _PUBLIC if name != "export_bundle"]  # `import *` needs no torch


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'uavmec' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_PUBLIC[name]), name)
    return value
