# From a server to a terminal that it admitted: that terminal's part of the uplink's optimum.
Stamp stamp
float64 local_mb
float64 offload_mb
float64 power_w
float64 share
