# Log spectra of UESTC bearings, on the training speeds and on a new one; needs `fetch uestc`.
extends: uestc-3

data:
  features: spectrum

method: sketch

study:
  seeds: 3
  baseline: centralized
  cases:
    same_recordings: {}
    held_out: {data.test_conditions: [1000rpm]}
  vary:
    method: [sketch, centralized]
