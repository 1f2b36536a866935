# Six made-up terminals with their own places and a short trace that repeats.
format: 1
kind: swarm
area_m: 1200
terminals:
  positions: campus_positions.csv
  arrivals: campus_arrivals.csv
  arrivals_repeat: true
uavs:
  count: 2
