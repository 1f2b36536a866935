"""Measured path-loss logs: one measurement a row."""

from pathlib import Path

import numpy as np

from uavmec.arrays import Floats
from uavmec.errors import UserError
from uavmec.scenario.table import TERMINAL, Table

SENDER = (*TERMINAL, "uav", "sender", "from")
RECEIVER = ("radio", "station", "receiver", "to")
_LOSS = ("path_loss_db", "pathloss_db", "path_loss", "pathloss", "loss_db", "pl_db", "pl")
_GAIN = ("gain_db", "path_gain_db")
_RECEIVED = ("rssi_dbm", "rssi", "rx_dbm", "rx_power_dbm", "rsrp_dbm", "rsrp")
_SENT = ("tx_dbm", "tx_power_dbm")
_METRES = ("distance_m", "distance", "dist_m", "dist", "d_m", "range_m")
_KILOMETRES = ("distance_km", "dist_km", "d_km", "range_km")
_ENDS = ("tx", "rx")
_MAX_LOSS_DB = 300.0


def open_log(path: Path) -> Table:
    return Table(path, (*_LOSS, *_GAIN, *_RECEIVED), "a path_loss_db, gain_db or rssi_dbm column")


def lacks_power_sent(log: Table) -> bool:
    return all(log.find(names) is None for names in (_LOSS, _GAIN, _SENT))


def losses_db(log: Table, tx_dbm: float | None = None) -> Floats:
    """From the first that it has of loss, gain and received power."""
    if (column := log.find(_LOSS)) is not None:
        return log.numbers(column, 0.0, _MAX_LOSS_DB)
    if (column := log.find(_GAIN)) is not None:
        return -log.numbers(column, -_MAX_LOSS_DB, 0.0)
    column, sent = log.require(_RECEIVED), log.find(_SENT)
    sent_dbm = tx_dbm if sent is None else log.numbers(sent, -100.0, 100.0)
    if sent_dbm is None:
        raise UserError(f"{log.path} has received power but not what was sent; add a tx_dbm column")
    loss_db: Floats = sent_dbm - log.numbers(column, -_MAX_LOSS_DB, 100.0)
    if (loss_db < 0.0).any():
        raise log.refuse(int(loss_db.argmin()), column, "that is more than was sent")
    return loss_db


def distances_m(log: Table) -> Floats:
    if log.find(_METRES) is None and (column := log.find(_KILOMETRES)) is not None:
        return 1e3 * log.numbers(column, 1e-5, 1e4)
    if log.find(_METRES) is None and log.find(_axis("tx", "x")) is not None:
        axes = "xyz" if any(log.find(_axis(end, "z")) is not None for end in _ENDS) else "xy"
        tx_m, rx_m = (
            np.array([log.numbers(log.require(_axis(end, axis)), -1e8, 1e8) for axis in axes])
            for end in _ENDS
        )
        ranges_m: Floats = np.linalg.norm(tx_m - rx_m, axis=0)
        if ranges_m.min() < 0.01:
            column = log.require(_axis("tx", "x"))
            raise log.refuse(int(ranges_m.argmin()), column, "both ends are at one place")
        return ranges_m
    return log.numbers(log.require(_METRES), 0.01, 1e7)


def _axis(end: str, axis: str) -> tuple[str, str]:
    return f"{end}_{axis}", f"{end}_{axis}_m"
