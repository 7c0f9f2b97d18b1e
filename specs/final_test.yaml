studyspec: 1
study: final_test
title: Does the surviving model have skill on the sealed years 2016–2020?
uses: [phase_c.yaml]

final_test:
  model: phase_c.adopted    # pb1, unless Phase C adopts a successor
  after: [phase_b, phase_c]
  metrics: [rmse]
  expectation: Comparable modest skill.

assumptions:
  - The original test also waited for a study of probabilistic heads, which is not declared here.
