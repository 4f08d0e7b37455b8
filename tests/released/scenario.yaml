duration_h: 6
platforms:
  bus: {hidden: [8]}
groups:
  sat:
    role: client
    platform: bus
    walker: {planes: 2, per_plane: 1, altitude_km: 780, inclination_deg: 86}
  relay:
    role: relay
    platform: bus
    orbits:
      - {altitude_km: 8000, inclination_deg: 50}
links:
  access: {between: [relay, sat], rate_mbps: 0.5}
data: {source: table, file: synthetic.csv, label: fault}
method: fedavg
training: {rounds: 3, epochs: 5, learning_rate: 0.03}
study: {vary: {method: [fedavg, local]}, seeds: 1}
