# Log spectra of CWRU bearings, on the training loads and on a new one; needs `fetch cwru-12k`.
extends: cwru-3

data:
  file: data/cwru-12k/recordings.csv
  sample_rate_hz: 12000
  features: spectrum

method: sketch

study:
  seeds: 3
  baseline: centralized
  cases:
    same_recordings: {}
    held_out: {data.test_conditions: [3hp]}
  vary:
    method: [sketch, centralized]
