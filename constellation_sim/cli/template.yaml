# A scenario to start from. It runs as it is.
# Units are in the keys' names, and paths are relative to this file.
# `constellation-sim schema --markdown` lists every key.

start: 2027-03-20T00:00:00Z   # UTC. With element files, remove it to start at their newest epoch.
duration_h: 72                # the run stops here if it has not finished
seed: 0

# Kinds of satellite: the hidden layers of each one's network, and its computer.
platforms:
  small: {hidden: [256, 128], dropout: 0.3, compute_gflops: 0.2}
  large: {hidden: [512, 128], dropout: 0.3, compute_gflops: 1}
  relay: {hidden: [512, 128], dropout: 0.3, compute_gflops: 50}

# Clients hold data and train, the relay runs the method, and routers only forward.
groups:
  sat:
    role: client
    platform: [small, large]  # dealt to the satellites in turn
    walker: {pattern: delta, planes: 2, per_plane: 4, phasing: 1, altitude_km: 550, inclination_deg: 53}
    # Or real satellites, from a TLE or OMM file, in place of `walker`:
    # elements: {file: satellites.tle, match: "IRIDIUM*", limit: 8}
  relay:
    role: relay
    platform: relay
    orbits:
      - {altitude_km: 8000, inclination_deg: 50}
    # Or ground stations, in place of `orbits`:
    # stations:
    #   - {name: Delft, latitude_deg: 52.0, longitude_deg: 4.4}

links:
  access:
    between: [relay, sat]
    rate_mbps: 0.1            # or one for each sending group: {relay: 0.0096, sat: 4.3}
    acquisition_s: 20
    terminals: {relay: 2}     # peers that the relay serves at once
  # Satellites forward messages over crosslinks:
  # crosslink: {between: [sat, sat], topology: grid, rate_mbps: 0.1}

data:
  source: adcs                # synthetic attitude-control telemetry, for `small` and `large`
  rows_per_client: 1500
  faults_per_client: [3, 4]
  # Or your own telemetry, in place of the three keys above:
  # source: table
  # file: telemetry.csv
  # label: fault              # the column that holds each row's class
  # normal: nominal           # the class that is no fault

method: fedavg                # `constellation-sim list` names the others

training:
  rounds: 10
  clients_per_round: 4
  epochs: 2
  batch_size: 64
  learning_rate: 0.001
  # quorum: 3                 # go on after this many replies
  # deadline_s: 7200          # or after this long

# For `constellation-sim study`:
# study:
#   seeds: 3
#   vary:
#     method: [afdl, fedavg]
#     links.access.rate_mbps: [0.01, 1]
