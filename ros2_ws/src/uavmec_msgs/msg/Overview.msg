# The swarm in one slot, as the ground controller has heard it.
int64 slot
float64[] figures            # named by "figures" in the about topic; NaN where there is none
# The rest have an entry for each of "nodes" in the about topic.
float64[] east_m             # NaN until it is known
float64[] north_m
float64[] up_m
float64[] queue_mb
float64[] battery_fraction   # NaN for all but flying UAVs
string[] health              # ok, away, watchdog, vehicle, clock or silent
string[] detail
string[] policy_version
# Who sent work to whom, as places in "nodes".
int64[] link_from
int64[] link_to
