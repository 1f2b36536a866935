# From the ground to a node: send the telemetry of these slots again.
Stamp stamp
int64[] slots
