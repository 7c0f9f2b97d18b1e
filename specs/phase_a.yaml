studyspec: 1
study: phase_a
title: Does a wider boundary, a finer cadence or a scale-weighted loss improve the transfer?
uses: [ladder.yaml]

candidates:
  unfrozen_slow: {like: v7_transfer, trainable: all, steps: 2000, lr: {fresh: 1e-4, reused: 1e-6}}
  unfrozen_fast: {like: unfrozen_slow, lr: {fresh: 1e-4, reused: 1e-5}}
  v6_unfrozen_slow: {like: unfrozen_slow, from: v6}
  v6_unfrozen_fast: {like: unfrozen_fast, from: v6}
  fine_cadence: {like: v6_transfer, validate_every: 84}
  scale_weighted:
    like: v7_transfer
    loss: {coefficients: 1, bands: {lowpass: 12, highpass1: 0.25, highpass2: 1, highpass3: 4}}

diagnostics:
  band_audit: {type: band_audit, runs: [v6_transfer, v7_transfer]}

consultations:
  boundary:
    question: Does training every tensor help?
    comparisons:
      - {name: a1, reference: v7_transfer, candidates: [unfrozen_slow, unfrozen_fast]}
      - name: a1_replication
        reference: v6_transfer
        candidates: [v6_unfrozen_slow, v6_unfrozen_fast]
        when: {comparison: a1, outcome: adopted}
  cadence_and_loss:
    question: Does validating more often help, or weighing the bands equally?
    comparisons:
      - {name: a2, reference: v6_transfer, candidates: [fine_cadence]}
      - name: a3
        reference: v7_transfer
        candidates: [scale_weighted]
        when: {diagnostic: band_audit, above: 0.5}

assumptions:
  - The unfrozen runs take 2,000 steps, and the replication on `v6` tries both rates.
  - The scale-weighted run is triggered when the highpasses' share of the loss exceeds their share of index variance by one half.
  - Its weights give the four bands equal shares of the loss.
