"""The emulator's time when there are vehicles: that of the slowest one that is still heard."""

_SILENT_S = 2.0  # of the wall clock


class VehicleTime:
    def __init__(self) -> None:
        self._clocks: dict[str, tuple[int, int, float]] = {}  # its lead, its tick, and when heard

    def note(self, uav: str, own_tick: int, tick: int, wall_s: float) -> None:
        """One that is new, was silent or has rebooted joins at the emulator's `tick`."""
        lead, last, heard_s = self._clocks.get(uav, (0, own_tick, wall_s - 2.0 * _SILENT_S))
        if wall_s > heard_s + _SILENT_S or own_tick - lead < last - 1:
            lead = own_tick - tick
        self._clocks[uav] = lead, own_tick - lead, wall_s

    def due(self, wall_s: float) -> int | None:
        """None while no vehicle is heard."""
        clocks = self._clocks.values()
        return min(
            (tick for _, tick, heard_s in clocks if wall_s <= heard_s + _SILENT_S), default=None
        )
