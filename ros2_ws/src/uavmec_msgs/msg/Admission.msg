# From a UAV to the BS: whom it admitted.
Stamp stamp
int64[] terminals
