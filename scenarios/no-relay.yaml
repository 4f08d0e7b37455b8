# 66 satellites of one platform, with no relay: each reaches only its neighbours in a grid.
extends: afdl-relay
duration_h: 24

groups:
  relay: null
  sat:
    platform: small
    walker: {planes: 6, per_plane: 11, phasing: 2}

links:
  access: null
  crosslink: {between: [sat, sat], topology: grid, rate_mbps: 0.02, acquisition_s: 30}

data: {rows_per_client: 1500, reference_fraction: 0}
method: gossip
training: {rounds: 20, clients_per_round: null}
