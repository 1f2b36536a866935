# A version that a node's watchdog has rejected.
string version
uint64 since  # the command that put it in place
string reason
