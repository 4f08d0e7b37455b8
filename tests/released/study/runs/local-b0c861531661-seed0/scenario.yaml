duration_h: 6.0
seed: 0
platforms:
  bus:
    hidden: [8]
    adapter: true
    dropout: 0
    activation: relu
groups:
  sat:
    role: client
    platform: bus
    walker: {altitude_km: 780.0, inclination_deg: 86.0, eccentricity: 0, raan_deg: 0, argument_of_perigee_deg: 0, pattern: delta, planes: 2, per_plane: 1, phasing: 0, stagger: 0}
  relay:
    role: relay
    platform: bus
    orbits:
    - {altitude_km: 8000.0, inclination_deg: 50.0, eccentricity: 0, raan_deg: 0, argument_of_perigee_deg: 0, mean_anomaly_deg: 0}
network: orbits
routing: direct
links:
  access:
    between: [relay, sat]
    topology: any
    grazing_altitude_km: 80
    min_elevation_deg: 10
    rate_mbps: 0.5
    duplex: full
    share: 1
    acquisition_s: 0
    loss_rate: 0
outages: {}
power: {}
data:
  channels: {}
  faults: {}
  test_fraction: 0.3
  validation_fraction: 0.1
  reference_fraction: 0.05
  split: grouped
  source: table
  file: ../../../synthetic.csv
  label: fault
  ignore: []
  missing: refuse
method: local
methods: {}
training: {rounds: 3, epochs: 5, batch_size: 64, learning_rate: 0.03, relay_learning_rate: 0.001, selection: fair, precision: float32, codec: none, top_k_fraction: 0.1}
