# These answers have arrived.
Stamp stamp
uint64[] jobs
