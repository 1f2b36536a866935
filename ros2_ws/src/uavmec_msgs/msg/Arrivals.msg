# New tasks from a node's applications.
Stamp stamp
float64[] task_mb
float64[] task_gcycles  # fleet only
