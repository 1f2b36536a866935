# From each node to the ground controller, once a slot.
Stamp stamp
Terms terms                  # of this slot
Terms totals                 # since the node's start, so that a lost report loses no figure
float64[] observation        # empty unless its actor ran in this slot
float64[] action
float64[] gains              # a terminal's, to the BS and then each UAV
string policy_version        # a baseline's name, or the start of the graph's SHA-256
float64[] position_m
Segment[] finished
Segment[] dropped
float64 queued_mb
uint64[] open_transfers      # sent, and not yet acknowledged
float64[] open_mb
uint64[] accepted_transfers  # received, and perhaps still open at their sender
uint64[] senders             # boot ids
float64[] received_mb        # from each of those, since the node's start
uint64[] recipients          # boot ids
float64[] delivered_mb       # acknowledged by each of those
int64 first_slot             # of this boot
Counts counts
string[] sent_to             # the nodes that it sent new work to in this slot
float64 battery_fraction     # NaN for all but flying UAVs
bool away                    # a UAV that is out of service for its battery
string flight                # what its vehicle is doing, if it has one
Standing standing
