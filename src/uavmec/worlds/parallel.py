"""One world as a PettingZoo `ParallelEnv`."""

import os
import secrets
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from uavmec.physics import layout
from uavmec.scenario import derived
from uavmec.scenario.loading import load_scenario
from uavmec.scenario.schema import AccessScenario, FleetScenario, Scenario
from uavmec.worlds.access import AccessWorld
from uavmec.worlds.evaluation import make_world
from uavmec.worlds.figures import edge_cost
from uavmec.worlds.fleet import FleetWorld
from uavmec.worlds.swarm import SwarmWorld

ByAgent = dict[str, Any]
_H39 = len(layout.TERMINAL_OBSERVATION)


def parallel_env(
    scenario: Scenario | str | os.PathLike[str] = "swarm",
    overrides: Iterable[str] | Mapping[str, Any] = (),
) -> "WorldEnv":
    if isinstance(scenario, str | os.PathLike):
        return WorldEnv(load_scenario(scenario, overrides))
    if overrides:
        raise TypeError("give overrides to load_scenario; a loaded scenario cannot take them")
    return WorldEnv(scenario)


class WorldEnv(ParallelEnv):  # type: ignore[misc]
    """`reset(seed=S)` starts the first episode of `simulate --seed S`, and `reset()` the next.

    A reward is minus the slot's cost: the team's, or in `fleet` each UAV's own. In `swarm` a UAV's
    action counts only in the slots for which its info says `decides`.
    """

    metadata: ClassVar[dict[str, Any]] = {"name": "uavmec_v0", "render_modes": []}
    render_mode = None

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self._world = make_world(scenario)
        self._seed, self._episode = secrets.randbits(63), -1
        self.observation_spaces: ByAgent = {}
        self.action_spaces: ByAgent = {}
        self._terminals: list[str] = []
        self._uavs: list[str] = []
        if not isinstance(scenario, FleetScenario):
            self._terminals = [f"terminal_{i}" for i in range(scenario.terminals.count)]
            for name in self._terminals:
                self.observation_spaces[name] = spaces.Box(0.0, np.inf, (_H39,), np.float32)
                self.action_spaces[name] = spaces.Box(0.0, 1.0, (2,), np.float32)
        if not isinstance(scenario, AccessScenario):
            self._uavs = [f"uav_{i}" for i in range(scenario.uavs.count)]
            shape = (len(derived.uav_fields(scenario)),)
            sizes = layout.head_sizes(derived.airspace(scenario))
            for name in self._uavs:
                self.observation_spaces[name] = spaces.Box(-np.inf, np.inf, shape, np.float32)
                self.action_spaces[name] = spaces.MultiDiscrete(sizes)
        self.possible_agents = [*self._terminals, *self._uavs]
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[ByAgent, ByAgent]:
        self._seed, self._episode = (self._seed, self._episode + 1) if seed is None else (seed, 0)
        self._world.reset(int(self._seed) % 2**63, [self._episode])
        self.agents = list(self.possible_agents)
        return self._observations(), self._infos()

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        world, agents = self._world, self.agents
        if not agents:
            raise RuntimeError("no episode is running; call reset()")
        world.step(
            np.array([[actions[name] for name in self._terminals]], np.float64),
            None
            if world.uav_fields is None
            else np.array([[actions[name] for name in self._uavs]]),
        )
        if isinstance(world, FleetWorld):
            rewards = dict(zip(agents, (-world.state.terms["task_cost"][0]).tolist(), strict=True))
        else:
            assert isinstance(world, AccessWorld)
            terms = world.state.terms
            backlog_mb, energy_j = (
                sum(terms[key][0].tolist()) for key in ("backlog_mb", "energy_j")
            )
            rewards = dict.fromkeys(agents, -edge_cost(world.scenario, backlog_mb, energy_j))
        over = world.slot >= self.scenario.episode_slots
        self.agents = [] if over else agents
        endings = dict.fromkeys(agents, False), dict.fromkeys(agents, over)
        return self._observations(), rewards, *endings, self._infos()

    def _observations(self) -> ByAgent:
        world, rows = self._world, []
        if world.terminal_fields is not None:
            rows += list(world.terminal_fields[0, :, :_H39].astype(np.float32))
        uav_fields = world.uav_fields
        if uav_fields is None and isinstance(world, SwarmWorld):
            uav_fields = world.observe_uavs()
        if uav_fields is not None:
            rows += list(uav_fields[0].astype(np.float32))
        return dict(zip(self.possible_agents, rows, strict=True))

    def _infos(self) -> ByAgent:
        decides = self._world.uav_fields is not None
        return {name: {} for name in self._terminals} | {
            name: {"decides": decides} for name in self._uavs
        }
