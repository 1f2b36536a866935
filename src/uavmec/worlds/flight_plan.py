"""The `dp-plan` yardstick: each UAV flies the best plan for a lone UAV, by dynamic programming.

The plan leaves out fading, contention and the battery. In flight it knows the time that is left
and the others' moves, which no node does, and takes the best move that keeps clear of them.
"""

import math

import numpy as np

from uavmec.arrays import Floats, Ints
from uavmec.physics import layout, tasks
from uavmec.physics.compiled import compiled
from uavmec.physics.constants import Airspace, Backhaul, Fleet
from uavmec.physics.moves import INTENT, allowed, intended_move, move_order
from uavmec.policy.actors import Actor
from uavmec.scenario import derived
from uavmec.worlds.fleet import FleetWorld

_MAX_GRID_POINTS = 400  # along a side
_MAX_HORIZON = 200  # steps that a plan looks ahead
_TASK_POINTS = 5  # along each of a task's size and work


def planning_actor(world: FleetWorld) -> Actor:
    scenario, airspace = world.scenario, world.airspace
    model = derived.fleet(scenario), airspace, derived.backhaul(scenario)
    stations_m = derived.stations_m(scenario)
    costs = costs_to_go(*model, stations_m, min(scenario.episode_slots, _MAX_HORIZON))

    def act(rows: Floats) -> Ints:
        # A longer run than the scenario's episode has no known end.
        left = scenario.episode_slots - 1 - world.slot
        left = min(left, len(costs) - 1) if left >= 0 else len(costs) - 1
        keys, fields = world.state.keys, rows.reshape(*world.state.battery_j.shape, -1)
        return _fly(*model, stations_m, costs[left], left, fields, keys, world.slot).reshape(-1, 3)

    return Actor("dp-plan", act)


@compiled
def costs_to_go(
    fleet: Fleet, airspace: Airspace, backhaul: Backhaul, stations_m: Floats, steps: int
) -> Floats:
    """By the steps that are left, from 0 to `steps` - 1, and by place on a grid."""
    step_m = airspace.max_move_m / (airspace.distances - 1)
    points = min(math.ceil(airspace.side_m / step_m), _MAX_GRID_POINTS) + 1
    grid_m = np.linspace(0.0, airspace.side_m, points)
    staying, arriving = np.empty((points, points)), np.empty((points, points))
    for i, j in np.ndindex(points, points):
        place_m = float(grid_m[i]), float(grid_m[j])
        staying[i, j] = _mean_cost(fleet, airspace, backhaul, stations_m, place_m, 0.0)
        arriving[i, j] = _mean_cost(fleet, airspace, backhaul, stations_m, place_m, airspace.slot_s)
    moves = _moves(fleet, airspace)
    costs = np.zeros((steps, points, points))
    for left in range(1, steps):
        after = arriving + costs[left - 1]
        for i, j in np.ndindex(points, points):
            best = staying[i, j] + costs[left - 1, i, j]
            for move in moves:
                east_m, north_m = grid_m[i] + move[2], grid_m[j] + move[3]
                if min(east_m, north_m) >= 0.0 and max(east_m, north_m) <= airspace.side_m:
                    then = _interpolated(after, airspace.side_m, east_m, north_m)
                    best = min(best, fleet.cost_per_j * move[4] + then)
            costs[left, i, j] = best
    return costs


@compiled
def _fly(
    fleet: Fleet,
    airspace: Airspace,
    backhaul: Backhaul,
    stations_m: Floats,
    costs: Floats,
    left: int,
    fields: Floats,
    keys: Ints,
    slot: int,
) -> Ints:
    count, moves = fields.shape[1], _moves(fleet, airspace)
    actions, intents = np.zeros((len(keys), count, 3), np.int64), np.zeros(count, INTENT)
    for episode in range(len(keys)):
        offsets_m = np.zeros((count, 2))
        for uav in range(count):
            intents[uav].east_m = fields[episode, uav, layout.EAST]
            intents[uav].north_m = fields[episode, uav, layout.NORTH]
        everyone = np.arange(count)
        for uav in move_order(count, keys[episode], slot):
            own, action = fields[episode, uav], actions[episode, uav]
            task, battery_j = (own[layout.TASK_MB], own[layout.TASK_GCYCLES]), own[layout.BATTERY]
            here_m = own[layout.EAST], own[layout.NORTH]
            action[2], best = tasks.cheapest_destination(
                fleet, airspace, backhaul, stations_m, here_m, task, (0.0, 0.0), battery_j
            )
            # Waiting gains nothing, and the grid blurs the edge of a GBS's reach: so staying is
            # priced exactly, and for good.
            best += left * _mean_cost(fleet, airspace, backhaul, stations_m, here_m, 0.0)
            for move in moves:
                there_m, flight = (
                    (here_m[0] + move[2], here_m[1] + move[3]),
                    (airspace.slot_s, move[4]),
                )
                then = _interpolated(costs, airspace.side_m, there_m[0], there_m[1])
                if then + tasks.task_cost(fleet, flight[0], flight[1], False) >= best:
                    continue
                destination, cost = tasks.cheapest_destination(
                    fleet,
                    airspace,
                    backhaul,
                    stations_m,
                    there_m,
                    task,
                    flight,
                    battery_j - move[4],
                )
                if cost + then < best and allowed(
                    airspace, intents, uav, move[2], move[3], everyone, offsets_m
                ):
                    best, offsets_m[uav, 0], offsets_m[uav, 1] = cost + then, move[2], move[3]
                    action[0], action[1], action[2] = move[0], move[1], destination
    return actions


@compiled
def _moves(fleet: Fleet, airspace: Airspace) -> Floats:
    """A row for each move but staying: its heading and distance, east and north, and its joules."""
    moves = np.empty((airspace.headings * (airspace.distances - 1), 5))
    for row, (heading, shorter) in enumerate(np.ndindex(airspace.headings, airspace.distances - 1)):
        heading_rad, length_m = intended_move(airspace, np.array([heading, shorter + 1]))
        east_m, north_m = length_m * math.cos(heading_rad), length_m * math.sin(heading_rad)
        energy_j = tasks.flight_cost(fleet, airspace, length_m)[1]
        moves[row] = np.array([heading, shorter + 1.0, east_m, north_m, energy_j])
    return moves


@compiled
def _mean_cost(
    fleet: Fleet,
    airspace: Airspace,
    backhaul: Backhaul,
    stations_m: Floats,
    place_m: tuple[float, float],
    flight_s: float,
) -> float:
    """Over the tasks that may come, without the flight's energy."""
    total = 0.0
    for size, work in np.ndindex(_TASK_POINTS, _TASK_POINTS):
        task = tasks.task_at(fleet, (size + 0.5) / _TASK_POINTS, (work + 0.5) / _TASK_POINTS)
        total += tasks.cheapest_destination(
            fleet, airspace, backhaul, stations_m, place_m, task, (flight_s, 0.0), math.inf
        )[1]
    return total / _TASK_POINTS**2


@compiled
def _interpolated(grid: Floats, side_m: float, east_m: float, north_m: float) -> float:
    cells = len(grid) - 1
    x, y = east_m / side_m * cells, north_m / side_m * cells
    i, j = min(max(int(x), 0), cells - 1), min(max(int(y), 0), cells - 1)
    south = grid[i, j] + (x - i) * (grid[i + 1, j] - grid[i, j])
    north = grid[i, j + 1] + (x - i) * (grid[i + 1, j + 1] - grid[i, j + 1])
    return float(south + (y - j) * (north - south))
