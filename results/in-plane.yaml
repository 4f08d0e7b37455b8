# FedISL's set-up (arXiv:2111.12769): five rings of eight learn MNIST through one station.
extends: fedsat-paper

groups:
  low: null
  high: null
  sat:
    role: client
    platform: linear
    walker: {pattern: star, planes: 5, per_plane: 8, phasing: 1, altitude_km: 2000, inclination_deg: 80}

links:
  to_low: null
  to_high: null
  access: {between: [station, sat], rate_mbps: 0.1, terminals: {station: 1}}
  ring: {between: [sat, sat], topology: ring, rate_mbps: 16}
routing: earliest_arrival

data: {classes_by_group: null, dirichlet_alpha: 0.5}
method: fedisl
training: {rounds: 5, clients_per_round: null}
