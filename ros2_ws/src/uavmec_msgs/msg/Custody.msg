# From a server, once a slot, to each node that gave it jobs: those that it still answers for.
Stamp stamp
uint64[] jobs
