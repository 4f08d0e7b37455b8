# A study: waiting for every client, for a quorum, or for none.
extends: study-rates

study:
  vary: null
  target: {unseen_accuracy: null, client_balanced_accuracy: 0.4}
  labels: {fedavg quorum: FedAvg with a quorum, afdl quorum: AFDL with a quorum}
  cases:
    fedavg: {method: fedavg}
    fedavg quorum: {method: fedavg, training.quorum: 6}
    fedasync: {method: fedasync}
    fedbuff: {method: fedbuff}
    fedsat: {method: fedsat}
    afdl: {method: afdl}
    afdl quorum: {method: afdl, training.quorum: 6}
    sketch: {method: sketch}
