# From a UAV or the BS to all terminals: what it holds of their work.
Stamp stamp
bool admitting
int64[] terminals  # those of which it holds any
float64[] held_mb
float64 least_weight  # of the bids that it admitted in this slot, for the terminals' watchdogs
