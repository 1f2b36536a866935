# From a UAV to the others: where it is, and what its actor last chose.
Stamp stamp
float64[] position_m  # east, north, up
int64[] action        # heading, distance, destination; -1 before the first
