# From a terminal to its serving UAV, and another to the BS.
Stamp stamp
float64 score
float64 gain              # to the recipient
float64 backlog_mb        # Q
float64 virtual_local_mb  # Z_loc
float64 virtual_uav_mb    # Z_uav
float64 east_m
float64 north_m
float64 weight            # max-weight's measure of this link
float64 job_mb            # what is left of the job that this link would carry first, or 0
bool bound                # part of that job has crossed this link, so the rest must too
