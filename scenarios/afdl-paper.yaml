# The AFDL paper's Tables 2 and 3 at full size, on an ideal network and synthetic telemetry.
extends: afdl-relay
network: ideal
duration_h: null

data: {rows_per_client: 18000}
training:
  rounds: 120               # at most 60 in phase 1
  selection: random
  learning_rate: 0.01
  relay_learning_rate: 0.001

methods:                    # the paper's activation; the other methods do better with ReLU
  afdl: &sigmoid {activation: sigmoid}
  afdl_m1: *sigmoid
  afdl_m2: *sigmoid
  afdl_m3: *sigmoid
  reference_only: *sigmoid

study:                      # the paper's Tables 4 and 5, or 9 and 10, with controls beside them
  seeds: 10
  baseline: afdl
  target: {unseen_accuracy: 0.75}
  labels:
    afdl knowledge_only: AFDL, knowledge only
    afdl per_row: AFDL, per row
    afdl relu: AFDL, ReLU
    fedkd mentee: FedKD, mentee
  cases:
    afdl: {method: afdl}
    afdl_m1: {method: afdl_m1}
    afdl_m2: {method: afdl_m2}
    afdl_m3: {method: afdl_m3}
    afdl knowledge_only: {method: afdl, methods.afdl.knowledge_only: true}
    afdl per_row: {method: afdl, methods.afdl.upload: per_row}
    afdl relu: {method: afdl, methods.afdl.activation: relu}
    feddf: {method: feddf}
    fedkd: {method: fedkd}
    fedkd mentee: {method: fedkd, methods.fedkd.diagnose_with: mentee}
    fedgpd: {method: fedgpd}
    fedavg: {method: fedavg}
    reference_only: {method: reference_only}
    sketch: {method: sketch}
    centralized: {method: centralized}
