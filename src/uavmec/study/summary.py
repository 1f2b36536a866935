"""A run's figures as text or JSON."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from uavmec.agents.clocks import clock_line
from uavmec.rollout.telling import event_line
from uavmec.scenario.schema import FleetScenario, Scenario

_ROWS = (
    ("cost", "cost", ""),
    ("queue_mb", "queue", "Mb a terminal"),
    ("power_w", "power", "W"),
    ("energy_j", "energy", "J a task"),
    ("throughput_mb", "throughput", "Mb a slot"),
    ("completed_mb", "completed", "Mb a slot"),
    ("violations", "violations", "a slot, before the repair"),
    ("delay_s", "task delay, mean", "s"),
    ("delay_p95_s", "task delay, p95", "s"),
    ("delay_p99_s", "task delay, p99", "s"),
    ("estimated_delay_s", "Huo's delay estimate", "s"),
    ("missed_deadlines", "missed deadlines", "a task"),
    ("propulsion_w", "propulsion", "W, apart from the cost"),
    ("shortened_moves", "shortened moves", "a slot"),
    ("slots_per_s", "speed", "slots/s"),
)


def heading(scenario: Scenario, policy: str, seed: int, episodes: int) -> dict[str, Any]:
    """What was run. Input files can change the side and the count."""
    about = {"scenario": scenario.kind, "policy": policy, "seed": seed, "episodes": episodes}
    terminals = 0 if isinstance(scenario, FleetScenario) else scenario.terminals.count
    return about | {"area_m": scenario.area_m, "terminals": terminals, "uavs": scenario.uavs.count}


def figure_rows(figures: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    """The label, the value and the unit of each that the run has."""
    for key, label, unit in _ROWS:
        if figures.get(key) is not None:
            digits = 0 if figures[key] >= 1000 else 4 if key == "cost" else 2
            yield label, f"{figures[key]:,.{digits}f}", unit


def render(figures: Mapping[str, Any], as_json: bool) -> str:
    if as_json:
        return json.dumps(figures)
    episodes = f"{figures['episodes']:,} x " if figures["episodes"] > 1 else ""
    lines = [
        f"{figures['scenario']}, policy {figures['policy']}, seed {figures['seed']}, "
        f"{episodes}{figures['slots']:,} slots"
    ]
    lines += [
        f"  {label:<21}{shown:>11} {unit}".rstrip() for label, shown, unit in figure_rows(figures)
    ]
    arrived, *fates = (f"{mb:,.1f} {key[:-3]}" for key, mb in figures["ledger"].items())
    lines.append(f"  ledger (Mb): {arrived} = {' + '.join(fates)}")
    if late := figures.get("late_messages"):
        lines.append(f"  {late:,} messages missed their deadline; a lower speed gives them longer")
    if refused := figures.get("refused_messages"):
        forged = figures["unauthentic_messages"]
        lines.append(f"  {refused:,} messages were refused, {forged:,} of them as not authentic")
    if figures.get("jobs_answered") or figures.get("jobs_failed"):
        counts = (
            f"{figures[f'jobs_{fate}']:,} {fate}" for fate in ("answered", "failed", "resent")
        )
        lines.append(f"  jobs: {', '.join(counts)}")
    lines += [f"  {clock_line(*one)}" for one in figures.get("clocks_apart_s", {}).items()]
    if silent := figures.get("silent_nodes"):
        lines.append(f"  silent at the end: {', '.join(silent)}")
    vehicles = figures.get("vehicles", {}).items()
    lines += [f"  {name} is {state!r}" for name, state in vehicles if state != "flying"]
    lines += [f"  {event_line(event)}" for event in figures.get("rollouts", ())]
    return "\n".join(lines)
