# A study: a fifth of the clients have wrong labels, noise, bit flips or hostile uploads.
network: ideal

platforms:
  small: {hidden: [64, 32]}

groups:
  sat: {role: client, platform: small, count: 10}
  relay: {role: relay, platform: small, count: 1}

data: {source: adcs, rows_per_client: 1000}

method: fedavg
training: {rounds: 20, epochs: 2, batch_size: 64, learning_rate: 0.003}

study:
  seeds: 3
  baseline: mean
  cases:
    mean: {method: fedavg}
    median: {method: fedavg, training.aggregation: median}
    trimmed mean: {method: fedavg, training.aggregation: trimmed_mean}
    fedadv_id: {method: fedadv_id}
    afdl: {method: afdl}
    sketch: {method: sketch}
  vary:
    corruption.fifth:
      - null
      - {fraction: 0.2, kind: labels}
      - {fraction: 0.2, kind: noise}
      - {fraction: 0.2, kind: bit_flips, bit_error_rate: 0.00001, range_check: false}
      - {fraction: 0.2, kind: sign_flip}
      - {fraction: 0.2, kind: sign_flip, scale: 10}
