# The recipient of this transfer holds it.
Stamp stamp
uint64 transfer
