# A run of one task's bits. The task and the offset identify it.
uint64 task
float64 offset_mb
float64 mb
float64 task_mb   # the size of the whole task
int64 born_slot
