# Terminals bid for a hovering UAV or the base station (after Huo et al.).
# Mb is 10^6 bits. Places are [east, north] metres from the square's south-west corner.
format: 1
kind: access
area_m: 500                   # the square's side
slot_s: 1
episode_slots: 200
cycles_per_bit: 100

terminals:
  count: 10
  arrival_mb: 8.74            # Poisson mean, per terminal and slot
  task_mb: 1
  deadline_s: null            # work that waits longer on its terminal is dropped
  max_power_w: 0.2
  dual_link: false            # true: one that wins both links gives each half of the slot
  cpu_ghz: 0.3
  cpu_w_per_hz3: 1.0e-26
  hotspots:
    count: 0                  # 0: terminals are spread evenly and stand still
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
  count: 2
  positions_m: null           # null: an even grid
  height_m: 100
  bandwidth_mhz: 4
  admissions: 2
  cpu_ghz: 4
  cpu_w_per_hz3: 1.0e-27
  receive_j_per_bit: 1.0e-9

bs:
  position_m: [250, 0]
  height_m: 25
  bandwidth_mhz: 4
  admissions: 2
  cpu_ghz: 6

channel:
  gain_at_1m_db: -40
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
