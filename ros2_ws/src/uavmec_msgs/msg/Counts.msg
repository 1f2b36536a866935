# What a node has counted since its start.
uint64 late_messages
uint64 refused_messages
uint64 unauthentic_messages  # a part of the refused ones
uint64 jobs_answered         # at a terminal
uint64 jobs_failed
uint64 jobs_resent
float64 repeated_mb          # sent again for want of an acknowledgement
