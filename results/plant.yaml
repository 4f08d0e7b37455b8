# The Tennessee Eastman plant's runs, dealt to six clients and scored on the published test runs.
network: ideal

platforms:
  bus: {hidden: [256, 128]}

groups:
  sat: {role: client, platform: bus, count: 6}
  relay: {role: relay, platform: bus, count: 1}

data:
  source: table
  file: ../data/results/plant.parquet
  label: fault
  time: time
  episode: run
  test_rows: {split: test}
  faults_per_client: [6, 8]

method: sketch
training: {rounds: 20}
