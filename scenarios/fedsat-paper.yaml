# FedSat's set-up on MNIST: two shells with five digits each, one station; needs `fetch mnist`.
# Razmi et al., 2022 (arXiv:2109.01348).
start: 2027-01-01T00:00:00Z
duration_h: 48

platforms:
  linear: {hidden: [], adapter: false, compute_gflops: 0.2}

groups:
  low:
    role: client
    platform: linear
    walker: {planes: 5, per_plane: 1, phasing: 1, altitude_km: 500, inclination_deg: 80}
  high:
    role: client
    platform: linear
    walker: {planes: 5, per_plane: 1, phasing: 1, altitude_km: 2000, inclination_deg: 80, raan_deg: 36}
  station:
    role: relay
    platform: linear
    stations: &bremen
      - {name: Bremen, latitude_deg: 53.08, longitude_deg: 8.8}

links:
  to_low: {between: [station, low], rate_mbps: 16}
  to_high: {between: [station, high], rate_mbps: 16}

data:
  source: arrays
  file: data/mnist/mnist.npz
  scaling: range
  validation_fraction: 0
  reference_fraction: 0
  classes_by_group:
    low: [0, 1, 2, 3, 4]
    high: [5, 6, 7, 8, 9]

method: fedsat
training:
  rounds: unlimited
  clients_per_round: 10
  optimizer: sgd
  learning_rate: 0.1
  batch_size: 10
  epochs: 1

study:
  seeds: 3
  baseline: fedavg
  target: {server_accuracy: 0.8}
  vary:
    method: [fedsat, fedasync, fedavg]
  cases:
    Bremen: {groups.station.stations: *bremen}
    North Pole:
      groups.station.stations: [{name: North Pole, latitude_deg: 90, longitude_deg: 0}]
