# From the BS to all UAVs.
Stamp stamp
float64 east_m
float64 north_m
float64 backlog_mb
