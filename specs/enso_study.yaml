studyspec: 1
study: enso_study
title: What improves forecasts of Niño-3.4, and how good is the best combination?
uses: [enso_benchmark]

stores:
  # The Earthformer sees the Pacific on a coarser grid, which suits CMIP6 fields of 5°.
  pacific: {like: sst, domain: {grid: [16, 32]}}
  pacific_early: {like: pacific, allowed_use: pretrain_only, months: 1930..1979, climatology: 1950..1979}
  pacific_cmip6:
    like: cmip6
    domain: {grid: [16, 32]}
    holdout: [GFDL-ESM4, MCM-UA-1-0, MRI-ESM2-0]

  oceans: {like: sst, domain: {lat: [-60, 60], lon: [0, 360], grid: [24, 72]}, detrend: true}
  runs:
    like: cmip6
    members: cmip6_runs/*.nc
    domain: {lat: [-60, 60], lon: [0, 360], grid: [24, 72]}
    detrend: quadratic
    holdout: [CMCC-CM2-SR5, CMCC-ESM2, GFDL-ESM4_r1i1p1f1, GFDL-ESM4_r2i1p1f1, GFDL-ESM4_r3i1p1f1,
              MRI-ESM2-0_r1i1p1f1, MRI-ESM2-0_r2i1p1f1, MRI-ESM2-0_r3i1p1f1]
    credit: 103 CMIP6 historical runs, CC BY-SA 4.0, rebuilt from the 40 EOFs of github.com/andr-groth/VAE-precip-predict

  recharge:
    package: pythoncro
    path: pyCRO/data/CROdata_timeseries_oras5.nc
    series: {nino34: Nino34, heat: Hm, western_heat: Hw}
    allowed_use: observed
    credit: ORAS5 indices from the pythoncro package, CC BY 4.0
  recharge_cmip6:
    like: recharge
    package: pythoncro
    path: pyCRO/data/CROdata_timeseries_CMIP6.nc
    member_dimension: model
    months: 1900..2010
    holdout: [CMCC-CM2-SR5, GFDL-ESM4, MRI-ESM2-0]
    allowed_use: pretrain_forecast
    simulation_calendar: true
    credit: Indices of 48 CMIP6 models from the pythoncro package, CC BY 4.0

models:
  earthformer: {type: earthformer, width: 16, dropout: 0}
  mlp_20: {type: mlp, representation: {modes: 20, of: runs}, predicts: [nino34], width: 256, dropout: 0.2}
  mlp_40: {type: mlp, representation: {modes: 40, of: runs}, predicts: [nino34], width: 256, dropout: 0.2}
  global_analogs: {type: analog, library: runs, representation: {modes: 20, of: runs}, predicts: [nino34]}
  index_mlp: {type: mlp, predicts: [nino34], width: 64}
  linear: {type: seasonal_lim, predicts: [nino34]}

protocols:
  maps:
    steps: 300
    lr: 2e-3
    schedule: cosine
    loss: {field: 1, nino34: 0.2}
    validate_every: 150
    select: {metric: rmse, months: 40}
  vectors:
    steps: 6000
    batch: 256
    lr: 2e-3
    schedule: cosine
    weight_decay: 0.05
    validate_every: 2000
    select: {split: holdout}

rungs:
  masked:
    task: masked
    model: earthformer
    pool: [pacific_early]
    masks: [element, month, block, middle_gap, future_gap]
    steps: 1200
    lr: 2e-3
    schedule: cosine
    loss: {coefficients: 0.1, field: 1}
    validate_every: 1200
  earthformer_cmip6:
    model: earthformer
    inputs: [pacific_cmip6]
    head: zero_output
    protocol: maps
    steps: 3000
    batch: 2
    validate_every: 3000
    select: {metric: rmse, months: 120}
  mlp_20_cmip6: {model: mlp_20, inputs: [runs], protocol: vectors, seeds: [0, 1]}
  mlp_40_cmip6: {like: mlp_20_cmip6, model: mlp_40}
  index_cmip6: {model: index_mlp, inputs: [recharge_cmip6], protocol: vectors, steps: 2000}

candidates:
  scratch: {model: earthformer, inputs: [pacific], head: zero_output, protocol: maps}
  after_masked: {like: scratch, from: masked}
  after_cmip6: {from: earthformer_cmip6, inputs: [pacific], protocol: maps, steps: 50, lr: 5e-5, validate_every: 50}
  with_height: {model: linear, inputs: [sst, height]}
  with_heat: {from: index_cmip6, inputs: [recharge], steps: 150, batch: 64, lr: 3e-4, validate_every: 150, select: {months: 40}}
  mlp_20: {from: mlp_20_cmip6, inputs: [oceans], steps: 0, seeds: [0, 1]}
  mlp_40: {like: mlp_20, from: mlp_40_cmip6}
  global_analogs: {model: global_analogs, inputs: [oceans]}

twins:
  without_height: {of: with_height, zero_inputs: [height]}
  without_heat: {of: with_heat, zero_inputs: [heat, western_heat]}

ensembles:
  blend: {of: [mlp_20, mlp_40, global_analogs, with_height, xro]}

budget: 4

consultations:
  best:
    question: Does a blend of two networks, analogs, a linear model and XRO beat the references?
    candidates: [blend]
    comparisons:
      - {name: linear, reference: seasonal_lim}
      - {name: benchmark, references: [analogs, xro]}
      - {name: ham, reference: ham_cnn}
      - {name: iri, reference: iri_statistical}
  masked_pretraining:
    question: Does masked pretraining on SST before 1980 help an Earthformer, against training from scratch?
    reference: scratch
    candidates: [after_masked]
  cmip6_pretraining:
    question: Does pretraining on CMIP6 help the Earthformer?
    reference: scratch
    candidates: [after_cmip6]
  subsurface:
    question: Does sea-surface height help a linear model, and does heat content help a small network?
    comparisons:
      - {name: height, reference: without_height, candidates: [with_height]}
      - {name: heat, reference: without_heat, candidates: [with_heat]}

assumptions:
  - The years 2002 to 2020 were seen in earlier trials, outside this ledger. They are no sealed test.
  - The Earthformer has width 16, one seed and a short training, so that the study runs on two CPU cores.
  - Settings were chosen on held-out CMIP6 models and on hindcasts before 2002.
  - The CMIP6 fields are rebuilt from 40 EOFs on a 5° grid. Those appear to be fitted on the held-out models too.
  - Others prepared the ORAS5 indices over their whole record. Only `with_heat` and its twin use them.
