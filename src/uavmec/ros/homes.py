"""The home of a swarm that runs on this machine, and how `uavmec rollout` finds it."""

import atexit
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import platformdirs
from filelock import BaseFileLock, FileLock, Timeout

from uavmec.errors import UserError
from uavmec.rollout.keys import provide_keys
from uavmec.rollout.lesson import CANDIDATE
from uavmec.rollout.registry import Registry
from uavmec.rollout.shelf import FolderShelf
from uavmec.scenario.roster import GROUND, Roster

FIRST_NAMESPACE = "/uavmec"
_LOCK = ".lock"


def prepare_home(given: Path | None, namespace: str, roster: Roster) -> Path:
    """Without a folder of the user's, a run gets a new one, which is kept only if it was used."""
    link = _link(namespace)
    try:
        for folder in (_own_homes(), link.parent):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        home = given.absolute() if given else _new_home()
        link.unlink(missing_ok=True)
        link.symlink_to(home)
    except OSError as error:
        raise UserError(
            f"{error.filename} cannot be written: {error.strerror}; set XDG_STATE_HOME to a "
            "folder that can"
        ) from None
    make_keys(home, roster)
    return home


def make_keys(home: Path, roster: Roster) -> None:
    try:
        provide_keys(FolderShelf(home), roster)
    except OSError as error:
        raise UserError(
            f"{home} cannot be written: {error.strerror}; give another --home"
        ) from None


def find_swarm(home: Path | None, namespace: str | None) -> tuple[Path, str]:
    """Either gives the other, for a swarm that was started on this machine."""
    if home is None:
        link = _link(namespace or FIRST_NAMESPACE)
        if not link.is_dir():
            raise UserError("no swarm is running here; start one with `uavmec up`, or give --home")
        return link.resolve(), namespace or FIRST_NAMESPACE
    links = [one for one in _link("any").parent.glob("*") if one.resolve() == home.resolve()]
    newest = max(links, key=lambda link: link.lstat().st_mtime_ns, default=None)
    return home, namespace or (f"/{newest.name}" if newest else FIRST_NAMESPACE)


def _own_homes() -> Path:
    return platformdirs.user_state_path("uavmec").resolve() / "swarms"


def _link(namespace: str) -> Path:
    domain = int(os.environ.get("ROS_DOMAIN_ID") or 0)
    network = Path("/proc/self/ns/net").resolve().name  # swarms in another one are out of reach
    return _own_homes().parent / "running" / f"{network}-{domain}" / namespace.strip("/")


def _new_home() -> Path:
    """It is locked while its launcher lives, so those that killed ones left can be told apart."""
    with FileLock(_own_homes() / _LOCK):
        for old in _own_homes().glob("[!.]*"):
            with suppress(Timeout), FileLock(old / _LOCK, blocking=False):
                _drop_unused(old)
        home = Path(tempfile.mkdtemp(prefix=f"{datetime.now():%Y%m%d-%H%M%S}-", dir=_own_homes()))
        (lock := FileLock(home / _LOCK)).acquire()
    atexit.register(_leave, home, lock)
    return home


def _leave(home: Path, lock: BaseFileLock) -> None:
    _drop_unused(home)
    lock.release()
    if home.exists():
        print(f"its versions and their history are kept in {home}", file=sys.stderr)


def _drop_unused(home: Path) -> None:
    with suppress(UserError):
        events = Registry(FolderShelf(home / GROUND)).events
        untouched = all(event.what in ("ground started", "live") for event in events)
        if untouched and not (home / GROUND / CANDIDATE).exists():
            shutil.rmtree(home, ignore_errors=True)
