# The access slot, with UAVs that fly and forward their backlog to ground stations or the cloud.
# Mb is 10^6 bits. Places are [east, north] metres from the square's south-west corner.
format: 1
kind: swarm
area_m: 2000                  # the square's side
slot_s: 1
episode_slots: 400
cycles_per_bit: 100

terminals:
  count: 12
  arrival_mb: 7               # Poisson mean, per terminal and slot
  task_mb: 1
  deadline_s: null            # work that waits longer on its terminal is dropped
  max_power_w: 0.2
  dual_link: false            # true: one that wins both links gives each half of the slot
  cpu_ghz: 0.3
  cpu_w_per_hz3: 1.0e-26
  hotspots:
    count: 3                  # 0: terminals are spread evenly and stand still
    spread_m: 60
    speed_mps: 2
    roaming_fraction: 0.8     # of the square's side
  # Real input from CSV: see docs/input.md.
  positions: null
  tracks: null
  tracks_origin: auto
  arrivals: null
  arrivals_size_column: null
  arrivals_mb_per_unit: null
  arrivals_repeat: false

uavs:
  count: 3
  positions_m: null           # homes. null: above the GBSs if as many, else an even grid
  height_m: 100
  bandwidth_mhz: 4
  admissions: 2
  cpu_ghz: 2
  cpu_w_per_hz3: 1.0e-27
  receive_j_per_bit: 1.0e-9
  transmit_power_w: 1
  battery_j: 200000
  reserve_fraction: 0.2
  swap_s: 60

flight:
  move_slots: 4               # slots between decisions
  max_speed_mps: 10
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

propulsion:                   # rotary wing (Zeng, Xu and Zhang, 2019)
  blade_power_w: 79.86
  induced_power_w: 88.63
  tip_speed_mps: 120
  induced_speed_mps: 4.03
  drag_w_per_mps3: 0.00924

bs:
  position_m: [1000, 1000]
  height_m: 25
  bandwidth_mhz: 4
  admissions: 2
  cpu_ghz: 6

gbs:
  positions_m: [[500, 500], [1500, 500], [1000, 1500]]
  bandwidth_mhz: 10           # split evenly among all UAVs
  cpu_ghz: 6
  cone_deg: 80                # ψ: usable within height · tan ψ

cloud:
  position_m: [2500, 1000]
  bandwidth_mhz: 30           # split evenly among all UAVs

channel:                      # terminal to UAV or BS
  gain_at_1m_db: -50
  exponent: 3
  shadowing_db: 6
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
  interference: 0
  loss: 0
  duplication: 0
  delay_s: 0
  jitter_s: 0

backhaul:                     # UAV to GBS or cloud
  gain_at_1m_db: -40
  exponent: 3
  shadowing_db: 0
  rician_k_db: null
  noise_dbm_per_hz: -174
  shadowing_distance_m: null
  shadowing_time_s: null
  line_of_sight: null
  buildings_m: []
  blocked_fraction: 0
  blocked_s: 5
  blockage_db: 20
  interferers: []
  path_loss_log: null

lyapunov:
  energy_weight: 120          # V
  throughput_weight: 0.01     # w_θ
  queue_threshold_mb: 20      # Q_th
  virtual_queue_rate: 0.1     # λ_Z

cost:
  per_queue_mb: 0.05
  per_power_w: 0.5

# Scripted faults, such as [{nodes: [uav_1], from_slot: 50, to_slot: 80}].
failures: []                  # they are down, and then start afresh
outages: []                   # they hear only each other
