# To the emulator: this tick is done. Tick -1 is the hello of a node that has started.
Stamp stamp
int64 tick
