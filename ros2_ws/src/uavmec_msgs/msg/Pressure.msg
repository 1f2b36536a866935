# From a terminal to the other UAVs that hold its work.
Stamp stamp
float64 virtual_uav_mb
