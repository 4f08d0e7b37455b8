# A mission in flight: four faults that are new to the fleet strike once, and a day later again.
extends: afdl-relay
duration_h: 36

data:
  arrival: live             # `rows_per_client` counts the rows from before launch
  history: 64               # samples, or 32 s
  label_delay_h: 0.5
  events_per_day: 1         # of the other faults, on each satellite
  new_faults: [wheel_1_friction, tracker_2_delay, gyro_2_scale, wheel_4_lost_torque]
  events:                   # a fault returns on another satellite of the same platform
    - {node: sat-2, fault: wheel_1_friction, start_h: 5}
    - {node: sat-11, fault: tracker_2_delay, start_h: 8}
    - {node: sat-20, fault: gyro_2_scale, start_h: 11}
    - {node: sat-29, fault: wheel_4_lost_torque, start_h: 14}
    - {node: sat-24, fault: wheel_1_friction, start_h: 26}
    - {node: sat-17, fault: tracker_2_delay, start_h: 29}
    - {node: sat-8, fault: gyro_2_scale, start_h: 32}
    - {node: sat-5, fault: wheel_4_lost_torque, start_h: 35}

method: sketch
training: {rounds: unlimited, period_h: 1, clients_per_round: null}

methods:                    # a new fault has 17 rows among 3,000, on one satellite
  centralized: {class_balance: 1}
  fedavg: {class_balance: 1}
  afdl: {class_balance: 1, phase1_share: 0.1}
