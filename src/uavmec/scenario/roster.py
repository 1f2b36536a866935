"""Who takes part in a run, by name."""

from functools import lru_cache

from uavmec.scenario.schema import AccessScenario, FleetScenario, Scenario

BS, CLOUD, EMULATOR, GROUND = "bs", "cloud", "emulator", "ground"
MONITOR = "monitor"
ALL_TERMINALS, ALL_UAVS = "terminals", "uavs"


@lru_cache(maxsize=4096)
def number_of(name: str) -> int:
    return int(name.rpartition("_")[2])


def _numbered(kind: str, count: int) -> tuple[str, ...]:
    return tuple(f"{kind}_{number}" for number in range(count))


class Roster:
    def __init__(self, scenario: Scenario) -> None:
        self.uavs = _numbered("uav", scenario.uavs.count)
        self.terminals: tuple[str, ...] = ()
        self.radios: tuple[str, ...] = ()  # whom terminals send to, in the order of their gains
        self.stations: tuple[str, ...] = ()  # whom UAVs send to, likewise
        if not isinstance(scenario, FleetScenario):
            self.terminals = _numbered("terminal", scenario.terminals.count)
            self.radios = (BS, *self.uavs)
        if not isinstance(scenario, AccessScenario):
            self.stations = (CLOUD, *_numbered("gbs", len(scenario.gbs.positions_m)))
        self.ground_servers = (*self.radios[:1], *self.stations)
        self.workers = (*self.terminals, *self.uavs, *self.ground_servers)
        self.kinds = {
            **dict.fromkeys(self.terminals, "terminal"),
            **dict.fromkeys(self.uavs, "uav"),
            **dict.fromkeys(self.stations, "station"),
            **dict.fromkeys(self.radios[:1], BS),
            GROUND: GROUND,
        }

    def recipients(self, sender: str, address: str) -> tuple[str, ...]:
        if address == ALL_TERMINALS:
            return self.terminals
        if address == ALL_UAVS:
            return tuple(name for name in self.uavs if name != sender)
        return (address,) if address in self.kinds else ()

    def peers(self, name: str) -> tuple[str, ...]:
        """Everyone that a node may write to."""
        reach = {
            "terminal": self.radios,
            "uav": (*self.terminals, *self.ground_servers, *(self.uavs if self.stations else ())),
            BS: (*self.terminals, *self.uavs),
            "station": self.uavs,
            GROUND: self.workers,
        }
        return tuple(peer for peer in (*reach[self.kinds[name]], GROUND) if peer != name)

    def links(self, name: str) -> tuple[str, ...]:
        """The nodes and groups that a node shares a key with. UAVs only ever address all UAVs."""
        kind = self.kinds[name]
        groups = {"terminal": (ALL_TERMINALS,), "station": ()}.get(kind, (ALL_TERMINALS, ALL_UAVS))
        return (
            *(one for one in self.peers(name) if self.kinds[one] not in (kind, GROUND)),
            *groups,
        )
