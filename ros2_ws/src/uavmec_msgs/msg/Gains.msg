# From a node's radio. The last one holds until the next.
Stamp stamp
float64[] gains       # linear. A terminal's: the BS, then each UAV. A UAV's: the cloud, then each GBS
float64[] position_m  # east, north, up. Read by terminals
