"""The baselines by name. A new one is a function and a line here."""

from collections.abc import Callable
from typing import Any

from uavmec.policy import terminal_rules, uav_rules
from uavmec.policy.actors import Actor, Policy
from uavmec.scenario.schema import Scenario

TERMINAL_RULES: dict[str, Callable[[Any], terminal_rules.Rule]] = {
    "random": terminal_rules.random,
    "best-channel": terminal_rules.best_channel,
    "longest-queue": terminal_rules.longest_queue,
    "priority": terminal_rules.priority,
    "max-weight": terminal_rules.max_weight,
}
UAV_RULES: dict[str, dict[str, Callable[[Any], uav_rules.Rule]]] = {
    "access": {},
    "fleet": {"fupc": uav_rules.fupc, "swa": uav_rules.swa},
    "swarm": {"parked": uav_rules.parked, "follow": uav_rules.follow},
}
# What training measures itself against.
REFERENCE = {"access": "max-weight", "fleet": "fupc", "swarm": "follow"}


def baseline_names(kind: str) -> list[str]:
    return [*(TERMINAL_RULES if kind != "fleet" else ()), *UAV_RULES[kind]]


def baseline(name: str, scenario: Scenario) -> Policy:
    """In `swarm` a name sets one kind's rule, and the other kind keeps its best one."""
    terminal = uav = None
    if scenario.kind != "fleet":
        rule = name if name in TERMINAL_RULES else REFERENCE["access"]
        terminal = Actor(rule, TERMINAL_RULES[rule](scenario))
    if rules := UAV_RULES[scenario.kind]:
        rule = name if name in rules else REFERENCE[scenario.kind]
        uav = Actor(rule, rules[rule](scenario))
    return Policy(terminal, uav)


def rule_actor(name: str | None, role: str, scenario: Scenario) -> Actor:
    """Without a name, the best rule."""
    actor: Actor = getattr(baseline(name or REFERENCE[scenario.kind], scenario), role)
    return actor
