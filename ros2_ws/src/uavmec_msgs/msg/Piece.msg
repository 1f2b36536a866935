# A run of a job's bytes.
uint64 task         # this copy of the job, as in Segment
uint64 job
string handler      # a name; the code is on the node
int64 size          # of the whole job, in bytes
int64 offset
uint8[] content
int64 born_slot
int64 expires_tick  # after this nobody wants the answer
Mark[] marks
