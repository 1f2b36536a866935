# One node's part of a slot's figures.
float64 backlog_mb         # at the slot's end
float64 energy_j
float64 throughput_mb
float64 violations
float64 estimated_delay_s
float64 propulsion_j
float64 shortened_moves
float64 delay_s            # fleet
float64 missed_deadlines   # fleet
float64 task_cost          # fleet
float64 arrived_mb
float64 completed_mb
float64 dropped_mb
