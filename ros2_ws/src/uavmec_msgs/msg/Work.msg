# Segments on their way to a server. Sent again each slot until acknowledged.
Stamp stamp
uint64 transfer
uint64 oldest_open  # the sender will repeat no earlier transfer to this recipient
int64 owner         # the terminal (in fleet, the UAV) whose work it is
float64 mb
Segment[] segments
