# From a UAV to the others: the move that it wants to make.
Stamp stamp
float64 east_m
float64 north_m
float64 heading_rad  # anticlockwise from east
float64 distance_m
bool may_detour      # on the way home
float64 berth_m      # more room that others must leave it, if its vehicle is astray
