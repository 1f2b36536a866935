"""Times uavmec and its peers, and writes the table of docs/speed.md. Run it on an idle machine."""

import argparse
import compileall
import platform
import re
from pathlib import Path

import torch

from benchmarks.speed import allocation, commands, decisions, learning, programs, simulation, swarms
from benchmarks.speed.rows import Row
from benchmarks.speed.timing import on_cores

PAGE = programs.ROOT / "docs" / "speed.md"
MARK = "<!-- make bench writes from here -->"
# With the cores that each may use.
PARTS = {
    simulation.simulation: 1,
    simulation.growth: 1,
    allocation.allocation: 1,
    learning.updates: 1,
    learning.training: 1,
    decisions.decisions: 1,
    swarms.lock_step: 2,
    swarms.real_time: 2,
    swarms.terminal_memory: 2,
    swarms.jobs: 2,
    commands.start_up: 2,
    commands.other_commands: 2,
}


def main() -> None:
    names = [part.__name__ for part in PARTS]
    parser = argparse.ArgumentParser("make bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, help="print these, and write nothing")
    only = parser.parse_args().only
    compileall.compile_dir(programs.ROOT / "src", quiet=1)
    for kind in ("access", "fleet", "swarm"):  # and numba's part
        programs.uavmec(f"up {kind} --speed max --slots 5")
    rows = [Row("What", "uavmec", "Beside", "Ratio", "Target, aim"), Row(*["---"] * 5)]
    for part, cores in PARTS.items():
        with on_cores(cores):
            for row in part() if part.__name__ in (only or names) else ():
                print(row.line(), flush=True)
                rows.append(row)
    if not only:
        processor = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
        machine = f"{processor[1] if processor else platform.machine()}"
        machine += f" ({torch.backends.cpu.get_cpu_capability()})"
        lines = [MARK, "", f"On {machine}, with Python {platform.python_version()}:", ""]
        text = "\n".join([*lines, *map(Row.line, rows)])
        PAGE.write_text(f"{PAGE.read_text().partition(MARK)[0]}{text}\n")


main()
