"""Where trials run: on this machine's cores, or on a Ray cluster.

Each runner yields the trials as they finish, with their results.
"""

import multiprocessing
import os
import socket
import tempfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.synchronize import Event
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from joblib import cpu_count  # it heeds a container's quota

from uavmec import __version__
from uavmec.errors import RunError, UserError
from uavmec.files import replace
from uavmec.stopping import ignore_stop_signals
from uavmec.study.orphans import end_with_parent
from uavmec.study.plan import Trial
from uavmec.study.trial import Stopped, run_trial

Finished = Iterator[tuple[Path, dict[str, Any]]]
_POLL_S = 0.2
_CONNECT_S = 10.0
_stop: Event


def run_locally(
    trials: Mapping[Path, Trial], jobs: int | None, should_stop: Callable[[], bool]
) -> Finished:
    """On a stop or a failure, the runs under way write their checkpoints first."""
    context = multiprocessing.get_context("spawn")  # torch does not survive a fork
    stop = context.Event()
    with ProcessPoolExecutor(
        min(jobs or cpu_count(), len(trials)), context, _start_worker, (stop,)
    ) as pool:
        pending = {
            pool.submit(_run_here, trial, folder): folder for folder, trial in trials.items()
        }
        try:
            while pending:
                if should_stop():
                    stop.set()
                for future in wait(pending, _POLL_S, FIRST_COMPLETED).done:
                    folder = pending.pop(future)
                    if result := future.result():
                        yield folder, result
        except BrokenProcessPool:
            raise RunError(
                "a worker died, most often for lack of memory; run the same command with fewer "
                "--jobs, and it goes on from there"
            ) from None
        finally:
            stop.set()


def _start_worker(stop: Event) -> None:
    global _stop
    _stop = stop
    ignore_stop_signals()  # the study passes them on
    os.environ["OMP_NUM_THREADS"] = "1"  # the workers fill the cores
    os.dup2(2, 1)  # what a user's class prints must not get into the study's JSON
    end_with_parent()


def _run_here(trial: Trial, folder: Path) -> dict[str, Any] | None:
    try:
        return None if _stop.is_set() else _run_named(trial, folder, _stop.is_set)
    except Stopped:
        return None


def _run_named(trial: Trial, folder: Path, should_stop: Callable[[], bool]) -> dict[str, Any]:
    try:
        return run_trial(trial, folder, should_stop)
    except (UserError, RunError) as error:
        raise type(error)(f"{trial.method}, seed {trial.seed}: {error}") from None


def run_on_ray(
    trials: Mapping[Path, Trial], address: str, should_stop: Callable[[], bool]
) -> Finished:
    """Results, bundles and logs come back by value, so the cluster needs no shared folder."""
    if address == "local":
        # Keeps Ray on loopback, on Linux too. Whoever reaches its ports can run code.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    try:
        import ray
    except ModuleNotFoundError:
        raise RunError("--ray needs Ray; run `pip install '.[ray]'` in the checkout") from None
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        head = urlsplit(address if "://" in address else f"//{address}")
        if head.port:  # Ray itself would keep trying for many minutes
            socket.create_connection((head.hostname, head.port), _CONNECT_S).close()
        ray.init(address, log_to_driver=False, logging_level="ERROR")
    except (OSError, ValueError) as error:
        raise UserError(f"--ray {address}: no cluster answers there ({error})") from None
    try:
        remote = ray.remote(_run_elsewhere)
        pending = {
            remote.options(num_gpus=int(bool(trial.job and trial.job.device == "cuda"))).remote(
                trial, __version__
            ): folder
            for folder, trial in trials.items()
        }
        while pending and not should_stop():
            for task in ray.wait(list(pending), timeout=_POLL_S)[0]:
                folder = pending.pop(task)
                result, files = ray.get(task)
                for name, content in files.items():
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    replace(folder / name, content)
                yield folder, result
    except ray.exceptions.RayTaskError as error:
        raise error.cause if isinstance(error.cause, UserError | RunError) else error from None
    except ray.exceptions.RayError as error:
        raise RunError(f"the Ray cluster failed: {error}") from None
    finally:
        ray.shutdown()


def _run_elsewhere(trial: Trial, version: str) -> tuple[dict[str, Any], dict[str, bytes]]:
    if version != __version__:
        raise RunError(
            f"a Ray worker has uavmec {__version__}, and not {version}; install the same"
        )
    with tempfile.TemporaryDirectory() as scratch:
        result = _run_named(trial, Path(scratch), lambda: False)
        paths = [path for path in Path(scratch).rglob("*") if path.is_file()]
        return result, {str(path.relative_to(scratch)): path.read_bytes() for path in paths}
