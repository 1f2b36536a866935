"""Between a UAV's plan and its vehicle. Moves are agreed on the plan, which the vehicle trails."""

from uavmec.agents.schedule import start_s
from uavmec.arrays import Floats, Record
from uavmec.flight.autopilot import Autopilot, State
from uavmec.physics import sortie
from uavmec.physics.constants import Airspace
from uavmec.physics.moves import unknown_berth_m

_UNSTEERED = (State.RETURNING, State.RELEASED)
_LEAST_ASTRAY_M = 5.0


class Tether:
    def __init__(self, autopilot: Autopilot, airspace: Airspace) -> None:
        self._autopilot, self._airspace = autopilot, airspace
        self._move_s = airspace.move_slots * airspace.slot_s
        self._unknown_berth_m = unknown_berth_m(airspace)
        self.seen = autopilot.sighting()

    def look(self) -> None:
        self.seen = self._autopilot.sighting()

    def align(self, position_m: Floats) -> None:
        """Before a decision, put the plan where the vehicle's next move would start."""
        self.look()
        seen = self.seen
        position_m[:2] = (seen.goal_m if seen.state == State.FLYING else seen.position_m)[:2]

    def restrain(self, intent: Record) -> bool:
        """A vehicle that is not where the plan has it stays, and is given room. True if it must."""
        airspace, seen = self._airspace, self.seen
        late_s = max(seen.busy_s - start_s(1, airspace.slot_s), 0.0)  # a move begins a phase on
        astray_m = seen.error_m + late_s * airspace.max_move_m / self._move_s
        berth_m = min(max(astray_m - airspace.margin_m / 2.0, 0.0), self._unknown_berth_m)
        if seen.state != State.FLYING:
            berth_m = self._unknown_berth_m * (seen.state in _UNSTEERED and not seen.on_ground)
        intent["berth_m"] = berth_m
        stays = seen.state != State.FLYING or astray_m > max(airspace.margin_m, _LEAST_ASTRAY_M)
        restrained = stays and intent["distance_m"] > 0.0
        if stays:
            intent["distance_m"] = 0.0
        return bool(restrained)

    def move(self, goal_m: Floats) -> None:
        self._autopilot.move(goal_m, self._move_s)

    def before_slot(self, own: Record, battery_j: float) -> None:
        """The vehicle has the last word on a sortie. `battery_j` is a full battery's."""
        self.look()
        state = self.seen.state
        if own["mode"] != sortie.SWAPPING:
            own["battery_j"] = min(own["battery_j"], self.seen.battery_fraction * battery_j)
            if state != State.FLYING:  # it admits no more, and hands its backlog over
                own["mode"] = sortie.RETURNING
        elif state == State.FLYING:
            own["swap_slots_left"] = 1
        elif state != State.LANDED:  # only the time on the ground counts towards the swap
            own["swap_slots_left"] = max(own["swap_slots_left"], 1) + 1
        elif own["swap_slots_left"] <= 1:
            own["swap_slots_left"] = 2
            self._autopilot.take_off()

    def after_slot(self, own: Record) -> None:
        if own["mode"] == sortie.SWAPPING and self.seen.state == State.FLYING:
            self._autopilot.land()
