# A small study, for `study`: what three methods gain and cost on a slow and a faster radio link.
extends: quickstart
duration_h: 240

data: {rows_per_client: 1200}
training: {rounds: 10}

study:
  seeds: 3
  start_within_h: 24
  vary:
    method: [afdl, fedavg, fedprox]
    links.access.rate_mbps: [0.0096, 1]
  baseline: fedavg
  target: {server_balanced_accuracy: 0.5}
