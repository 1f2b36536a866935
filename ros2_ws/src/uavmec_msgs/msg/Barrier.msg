# From the emulator in lock step: run up to this tick. Tick -1 answers the hellos.
Stamp stamp
int64 tick        # 7 * slot + phase
uint64 readings   # how many Gains and Arrivals have been sent on their own topics so far
int64 first_tick  # with tick -1: where the node joins the run
