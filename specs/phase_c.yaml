studyspec: 1
study: phase_c
title: Does observed upper-ocean heat content improve the forecast?
uses: [phase_b.yaml]

stores:
  cmip_heat: {like: cmip_sst, catalog: {variable: thetao}, quantity: heat, depth_mean: [0, 300]}
  godas:
    path: godas/pottmp.*.nc
    quantity: heat
    depth_mean: [0, 300]
    allowed_use: observed
    credit: GODAS, NOAA NCEP and PSL
    download: {url: "https://downloads.psl.noaa.gov/Datasets/godas/pottmp.{year}.nc", months: 1981-01..2020-12}

rungs:
  paired_10k: {like: sst_v1, inputs: [cmip_sst, cmip_heat]}
  paired_30k: {continues: paired_10k, steps: 20000}

candidates:
  heat_10k: {like: pb1, from: paired_10k, inputs: [era5, godas]}
  heat_30k: {like: heat_10k, from: paired_30k}

twins:
  sst_only_10k: {of: heat_10k, zero_inputs: [godas]}
  sst_only_30k: {of: heat_30k, zero_inputs: [godas]}

diagnostics:
  heat_shift: {type: distribution_shift, simulated: [cmip_sst, cmip_heat], observed: [era5, godas]}

consultations:
  first:
    question: Does heat content help after 10,000 pretraining steps?
    reference: phase_b.pb1
    candidates: [heat_10k]
    branches: {unresolved: second, otherwise: stop}
  second:
    question: Does it help at the reference's 30,000 steps?
    reference: phase_b.pb1
    candidates: [heat_30k]
    branches: {otherwise: backbones}
  backbones:
    question: Does it help on held-out climate models?
    split: holdout
    reference: sst_v3
    candidates: [paired_30k]
    diagnostics: [nino34_corr_flat, acc]

amendments:
  - after: first
    outcome: worse
    take: second
    reason: The first candidate had a third of the reference's pretraining, so its loss does not test the input.

assumptions:
  - The paired backbone is trained from scratch, and its 30,000 steps continue its first 10,000.
  - Heat content is the mean temperature of 0–300 m, with GODAS's layer edges inferred from its levels.
