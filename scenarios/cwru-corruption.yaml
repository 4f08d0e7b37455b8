# The study of corruption on CWRU bearings, with ten clients; needs `fetch cwru-12k`.
extends: study-corruption

platforms:
  small: {hidden: [128, 32], adapter: false}

data:
  source: recordings
  file: data/cwru-12k/recordings.csv
  rows_per_client: null
  sample_rate_hz: 12000
  window: 100
  stride: 50
  rows_per_class: 120

training: {batch_size: 32}
