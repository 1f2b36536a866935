# A part of a job's time.
string name  # retries, queue, uplink, backhaul, compute, handler or return
string node  # where the job was, or what was sending it
float64 seconds
