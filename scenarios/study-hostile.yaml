# A study: why hostile clients cost the trimmed mean and sketch what they do, and when more.
extends: study-corruption

study:
  baseline: null
  cases:
    mean: null
    median: null
    trimmed mean: null
    fedadv_id: null
    afdl: null
    sketch: null
    trimmed mean, 100 rounds: {training.aggregation: trimmed_mean, training.rounds: 100}
    trimmed mean, few faults:
      {training.aggregation: trimmed_mean, training.rounds: 100, data.faults_per_client: [3, 4]}
    sketch, few faults: {method: sketch, data.faults_per_client: [3, 4]}
  vary:
    corruption.fifth: [null, {fraction: 0.2, kind: sign_flip}]
