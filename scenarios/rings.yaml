# FedISL's layout: five rings of eight over one station. Each ring sends one sum a round.
extends: afdl-relay
duration_h: 72

groups:
  sat:
    platform: small
    walker: {planes: 5, per_plane: 8, altitude_km: 2000, inclination_deg: 80}
  relay:
    orbits: null
    stations:
      - {name: Bremen, latitude_deg: 53.08, longitude_deg: 8.80}

links:
  access: {terminals: {relay: 1}}
  ring: {between: [sat, sat], topology: ring, rate_mbps: 16}

data: {rows_per_client: 1500}
method: fedisl
training: {rounds: 20, clients_per_round: null}
