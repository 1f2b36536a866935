"""Whole commands, from start to end, with warm caches."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.speed import programs
from benchmarks.speed.rows import Row, costs
from benchmarks.speed.swarms import running


def start_up() -> Iterator[Row]:
    targets_s = {"`--help`": 0.3, "`simulate`, one episode": 2, "`up` to its first slot": 6}
    measures = partial(_seconds, "--help"), partial(_seconds, "simulate --episodes 1"), _up_s
    for what, seconds in programs.in_turn(dict(zip(targets_s, measures, strict=True))).items():
        yield costs(what, seconds, "s", (targets_s[what], None))


def other_commands() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        trace, log = _trace(Path(folder), 1_000_000), _log(Path(folder), 100_000)
        programs.uavmec(f"up swarm --speed max --slots 2000 --no-train --record {folder}/run")
        for what, words in {
            "`check`": "check access",
            "`check` with a trace of a million tasks": "check access "
            f"--set terminals.arrivals={trace}",
            "`channel fit` of 100,000 rows": f"channel fit {log}",
            "`compare access`, three rules": "compare access --methods shipped,max-weight,priority "
            f"--no-yardsticks --out {folder}/compared",
            "`rollout drill`, 10 runs of `worse`": "rollout drill --cases worse --runs 10 "
            f"--out {folder}/drilled",
            "`report` of 2,000 slots": f"report {folder}/run --out {folder}/report",
            "`fly --tests mission`": f"fly --tests mission --out {folder}/flown",
        }.items():
            yield costs(what, _seconds(words), "s")


def _seconds(words: str) -> float:
    return programs.uavmec(words).seconds


def _up_s() -> float:
    with running("--slots 0") as swarm:
        return swarm.start_s


def _trace(folder: Path, rows: int) -> Path:
    random, path = np.random.default_rng(77), folder / "trace.csv"
    columns = np.sort(random.uniform(0, rows / 80, rows)), random.integers(10, size=rows)
    table = np.column_stack([*columns, random.uniform(0.1, 2, rows)])
    np.savetxt(path, table, "%.3f,%d,%.3f", header="time_s,terminal,size_mb", comments="")
    return path


def _log(folder: Path, rows: int) -> Path:
    random, path = np.random.default_rng(77), folder / "log.csv"
    ranges_m = random.uniform(10, 900, rows)
    table = np.column_stack([ranges_m, 40 + 30 * np.log10(ranges_m) + random.normal(0, 6, rows)])
    np.savetxt(path, table, "%.2f,%.2f", header="distance_m,loss_db", comments="")
    return path
