# The Tennessee Eastman plant's runs as the streams of six satellites. streams.py makes the table.
start: 2027-03-20T00:00:00Z
duration_h: 72

platforms:
  bus: {hidden: [256, 128], dropout: 0.3, compute_gflops: 1}
  relay: {hidden: [256, 128], dropout: 0.3, compute_gflops: 50}

groups:
  sat:
    role: client
    platform: bus
    walker: {pattern: star, planes: 2, per_plane: 3, phasing: 1, altitude_km: 780, inclination_deg: 86.4}
  relay:
    role: relay
    platform: relay
    orbits: [{altitude_km: 8000, inclination_deg: 50}]

links:
  access: {between: [relay, sat], rate_mbps: 0.2, acquisition_s: 20, terminals: {relay: 4}}

data:
  source: table
  file: streams.parquet
  label: fault
  client: satellite
  episode: run
  time: time
  arrival: live
  history: 10

method: sketch
training: {rounds: unlimited, period_h: 1}

methods:
  fedavg: {class_balance: 1}
  afdl: {phase1_share: 0.1}
