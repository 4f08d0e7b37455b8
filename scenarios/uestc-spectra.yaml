# Log spectra of UESTC bearings, on the training speeds and on new ones; needs `fetch uestc`.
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
    held_out_fastest: {data.test_conditions: [1400rpm]}
  vary:
    method: [sketch, centralized]
