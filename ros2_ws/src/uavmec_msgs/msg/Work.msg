# Segments on their way to a server. Sent again until acknowledged.
Stamp stamp
uint64 transfer
uint64 oldest_open  # the sender will repeat no earlier transfer to this recipient
int64 owner         # the terminal (in fleet, the UAV) whose work it is
float64 mb
Segment[] segments
Piece[] pieces      # the bytes of jobs, which mb includes
int64 first_tick    # when it was first sent: 7 * slot + phase
uint64 for_boot     # if not 0, the only boot of the recipient that may accept it
