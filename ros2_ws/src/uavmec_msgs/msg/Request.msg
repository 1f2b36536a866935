# From a fleet UAV to the station that it chose for its task.
Stamp stamp
