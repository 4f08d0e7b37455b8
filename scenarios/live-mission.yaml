# A mission in flight: four faults that are new to the fleet strike once, and later again.
extends: afdl-relay
start: 2027-01-01T00:00:00Z
duration_h: 36

platforms: {relay: {compute_gflops: 100}}
groups: {relay: {orbits: [{altitude_km: 8062, inclination_deg: 45}]}}
links: {access: {rate_mbps: 0.25, acquisition_s: 30, terminals: {sat: 1}}}

data:
  arrival: live             # `rows_per_client` counts the rows from before launch
  history: 64               # samples, or 32 s
  label_delay_h: 0.5
  events_per_day: 1         # of the other faults, on each satellite
  new_faults: [wheel_1_friction, gyro_2_scale, tracker_2_delay, wheel_4_lost_torque]
  events:                   # a fault returns on another satellite of the same platform
    - {node: sat-4, fault: wheel_1_friction, start_h: 4}
    - {node: sat-9, fault: tracker_2_delay, start_h: 8}
    - {node: sat-18, fault: gyro_2_scale, start_h: 12}
    - {node: sat-27, fault: wheel_4_lost_torque, start_h: 16}
    - {node: sat-22, fault: wheel_1_friction, start_h: 28}
    - {node: sat-31, fault: tracker_2_delay, start_h: 30}
    - {node: sat-0, fault: gyro_2_scale, start_h: 32}
    - {node: sat-13, fault: wheel_4_lost_torque, start_h: 34}

method: sketch
training: {rounds: unlimited, period_h: 1, clients_per_round: null}

methods:                    # a new fault has 17 rows among 3,000, on one satellite
  centralized: {class_balance: 1}
  fedavg: {class_balance: 1}
  afdl: {phase1_share: 0.1}
