# The answer to a transfer.
Stamp stamp
uint64 transfer
bool held  # false from a node that has restarted since it was first sent, until it names this boot
