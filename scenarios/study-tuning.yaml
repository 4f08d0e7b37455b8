# A study: the same small search for every method, over learning rate and main constant.
extends: afdl-relay
network: ideal
duration_h: null
data: {rows_per_client: 1500}
training: {rounds: 20}

study:
  seeds: 3
  baseline: fedavg
  target: {client_balanced_accuracy: 0.75}
  vary:
    method:
      [afdl, afdl_m1, afdl_m2, afdl_m3, feddf, fedkd, fedgpd, fedavg, fedprox, fedrl_f1, fedbn, wafedl,
       fedadv_id, fedasync, fedbuff, fedsat, local, reference_only, sketch, centralized]
  tune:
    training:
      - {learning_rate: 0.001, relay_learning_rate: 0.001}
      - {learning_rate: 0.003, relay_learning_rate: 0.003}
      - {learning_rate: 0.01, relay_learning_rate: 0.01}
    methods:                # each method's default, then a lower and a higher value
      - {}
      - afdl: {distillation_weight: 0.1}
        afdl_m1: {distillation_weight: 0.1}
        afdl_m2: {distillation_weight: 0.1}
        afdl_m3: {distillation_weight: 0.1}
        feddf: {distillation_steps: 50}
        fedkd: {turn_steps: 3}
        fedgpd: {prototype_weight: 0.1}
        fedprox: {mu: 0.001}
        fedrl_f1: {penalty_weight: 0.00001}
        fedadv_id: {adversarial_weight: 0.01}
        fedasync: {alpha: 0.1}
        fedbuff: {server_rate: 0.5}
        sketch: {min_rows: 5}
      - afdl: {distillation_weight: 2}
        afdl_m1: {distillation_weight: 2}
        afdl_m2: {distillation_weight: 2}
        afdl_m3: {distillation_weight: 2}
        feddf: {distillation_steps: 600}
        fedkd: {turn_steps: 30}
        fedgpd: {prototype_weight: 2}
        fedprox: {mu: 0.1}
        fedrl_f1: {penalty_weight: 0.001}
        fedadv_id: {adversarial_weight: 1}
        fedasync: {alpha: 0.6}
        fedbuff: {server_rate: 2}
        sketch: {min_rows: 20}
