# UAVs move, and run each task on board, at a ground station or in the cloud (after Gu et al.).
# Mb is 10^6 bits. Places are [east, north] metres from the square's south-west corner.
format: 1
kind: fleet
area_m: 1000                  # the square's side
slot_s: 4                     # τ: one move and one task per UAV
episode_slots: 50

tasks:
  size_mb: [0.1, 0.2]         # uniform between the two
  work_gcycles: [5, 15]
  deadline_s: 10

uavs:
  count: 20
  positions_m: null           # null: random in each episode
  height_m: 100
  cpu_ghz: 5
  cpu_w_per_hz3: 1.0e-27
  transmit_power_w: 1
  battery_j: 40000
  mass_kg: 15

flight:
  max_speed_mps: 12
  headings: 12
  distances: 7                # from nothing to the longest move
  separation_m: 10
  neighbour_m: 200

safety:                       # see docs/flight.md
  fence_m: null               # an outline: [[east, north], ...]. null: the square
  no_fly_m: []                # a list of outlines
  margin_m: null              # from those, and twice between UAVs. null: 0, or what vehicles need
  floor_m: 30                 # a vehicle that returns by itself flies no lower
  ceiling_m: null
  stale_s: 10                 # without moves or positions a vehicle holds for this long, then returns

origin:                       # of the square's south-west corner, for vehicles
  latitude_deg: null
  longitude_deg: null
  altitude_m: null            # of the ground, above mean sea level

gbs:
  positions_m: [[250, 250], [750, 250], [500, 750]]
  bandwidth_mhz: 10
  cpu_ghz: 10                 # for each UAV
  cone_deg: 44.24             # ψ: usable within height · tan ψ
  contention: static          # shared: a step's users split the band and the CPU

cloud:
  position_m: [5500, 500]
  bandwidth_mhz: 30           # split evenly among all UAVs
  cpu_ghz: null               # null: its computing time is ignored. Gu's table has 15

channel:                      # UAV to GBS or cloud
  gain_at_1m_db: -50
  exponent: 3
  shadowing_db: 0
  rician_k_db: null           # null: no small-scale fading
  noise_dbm_per_hz: -174
  # A real site, and what befalls messages: see docs/channel.md.
  shadowing_distance_m: null
  shadowing_time_s: null
  line_of_sight: null
  buildings_m: []
  blocked_fraction: 0
  blocked_s: 5
  blockage_db: 20
  interferers: []
  path_loss_log: null
  loss: 0
  duplication: 0
  delay_s: 0
  jitter_s: 0

cost:
  delay_weight: 0.5           # w1, on delay / deadline
  energy_weight: 0.5          # w2, on energy / energy_scale_j
  energy_scale_j: 1000
  missed_deadline: 1

# Scripted faults, such as [{nodes: [uav_1], from_slot: 50, to_slot: 80}].
failures: []                  # they are down, and then start afresh
outages: []                   # they hear only each other
