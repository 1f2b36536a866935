"""What PX4 means by MAVLink's open fields (its commander/px4_custom_mode.h)."""

from enum import IntEnum


def packed_mode(main: int, sub: int = 0) -> int:
    return main << 16 | sub << 24


class Mode(IntEnum):
    MANUAL = packed_mode(1)
    ALTITUDE = packed_mode(2)
    POSITION = packed_mode(3)
    TAKEOFF = packed_mode(4, 2)
    HOLD = packed_mode(4, 3)
    RETURN = packed_mode(4, 5)
    LAND = packed_mode(4, 6)
    OFFBOARD = packed_mode(6)


def mode_name(mode: int) -> str:
    return next((one.name.lower() for one in Mode if one == mode), f"{mode:#x}")


def mode_parameters(mode: Mode) -> tuple[int, int, int]:
    """Of DO_SET_MODE, which takes the parts and not the packed value."""
    return 1, mode >> 16 & 0xFF, mode >> 24


OFFBOARD_LOSS_S = 1.0  # COM_OF_LOSS_T
