# A study: how the methods' ranking changes from 10 kbit/s to 1 Gbit/s.
extends: afdl-relay
data: {rows_per_client: 1500}
training: {rounds: 20}

study:
  seeds: 5
  start_within_h: 24
  baseline: fedavg
  target: {unseen_accuracy: 0.6}
  vary:
    method: [fedavg, afdl, sketch]
    links.access.rate_mbps: [0.01, 1, 1000]
