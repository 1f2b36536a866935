"""A study's folder. Each trial's result is kept as it finishes, so a study goes on where it was."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from uavmec.errors import UserError
from uavmec.files import make_writable_folder, replace
from uavmec.study.plan import Trial
from uavmec.study.trial import FORMAT
from uavmec.study.workers import Finished
from uavmec.user_code import names_code

RESULT = "result.json"
_TRIALS = "trials"


@contextmanager
def study_folder(out: Path) -> Iterator[None]:
    if out.is_dir() and any(out.iterdir()) and not (out / _TRIALS).is_dir():
        raise UserError(f"{out} holds files that are not a study's; choose another --out")
    make_writable_folder(out / _TRIALS)
    lock = FileLock(out / _TRIALS / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise UserError(f"another study is running in {out}; choose another --out") from None
    try:
        yield
    finally:
        lock.release()


def gather(
    trials: Sequence[Trial],
    out: Path,
    run: Callable[[dict[Path, Trial]], Finished],
    show: Callable[[str], None],
) -> list[dict[str, Any]] | None:
    """Every trial's result with its `folder`, or None if the study was stopped first."""
    by_folder = {out / _TRIALS / trial.folder_name(): trial for trial in trials}
    # A user's class may lean on files that cannot be watched, so it is always run again.
    results = {
        folder: read_result(folder / RESULT)
        for folder, trial in by_folder.items()
        if (folder / RESULT).exists() and not names_code(trial.policy)
    }
    show(f"{len(by_folder):,} trials in {out}, of which {len(results):,} are done")
    wanted = {folder: trial for folder, trial in by_folder.items() if folder not in results}
    for folder, result in run(wanted) if wanted else ():
        folder.mkdir(exist_ok=True)
        replace(folder / RESULT, json.dumps(result).encode())
        results[folder], trial = result, by_folder[folder]
        point = trial.points[0].label
        cost = result["points"][point].get("cost")
        what = f"{trial.method}, seed {trial.seed}" + (f", {point}" if point else "")
        show(f"{len(results)}/{len(by_folder)}  {what}" + (f": cost {cost:.4f}" if cost else ""))
    if len(results) < len(by_folder):
        return None
    return [results[one] | {"folder": one.relative_to(out).as_posix()} for one in by_folder]


def read_result(path: Path) -> dict[str, Any]:
    newer = whole = False
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        result: dict[str, Any] = json.loads(path.read_bytes())
        newer = result["format"] > FORMAT
        whole = result["points"].keys() == result["trial"]["points"].keys()
    if newer:
        raise UserError(f"{path} is of a newer format than this uavmec reads; upgrade it")
    if not whole:
        raise UserError(f"{path} is damaged; remove it, and that trial runs again")
    return result
