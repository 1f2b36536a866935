# A job's result, on its way back. Sent again until there is a Receipt.
Stamp stamp
uint64 job
int64 owner
string ran_on
uint8[] output
string error       # empty, or a reason as in action/RunJob
string detail
float64 handler_s
Mark[] marks
