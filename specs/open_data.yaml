studyspec: 1
study: open_data
title: Do masked pretraining, CMIP6 pretraining and a subsurface input improve forecasts of Pacific SST?

splits:
  train: 1981-01..2010-12
  validation: 2011-01..2015-12
  test: 2016-01..2020-12

stores:
  ersst:
    path: ersst/*.nc
    allowed_use: observed
    credit: ERSSTv5, NOAA NCEI
    download: {url: "https://downloads.psl.noaa.gov/Datasets/noaa.ersst.v5/sst.mnmean.nc"}
  ersst_early: {like: ersst, allowed_use: pretrain_only, months: 1854-01..1980-12, climatology: 1951-01..1980-12}
  height: {path: godas_ssh/*.nc, quantity: ssh, allowed_use: observed, credit: "GODAS sea-surface height, NOAA NCEP and PSL"}
  cmip:
    path: cmip6/*.nc
    members:
      CESM2: {institution: NCAR}
      CESM2-FV2: {institution: NCAR}
      CESM2-WACCM: {institution: NCAR}
      CESM2-WACCM-FV2: {institution: NCAR}
      E3SM-1-0: {institution: E3SM-Project}
      E3SM-1-1: {institution: E3SM-Project}
      E3SM-1-1-ECA: {institution: E3SM-Project}
      GFDL-ESM4: {institution: NOAA-GFDL}
      GISS-E2-1-G: {institution: NASA-GISS}
      GISS-E2-1-H: {institution: NASA-GISS}
      MCM-UA-1-0: {institution: UA}
      MRI-ESM2-0: {institution: MRI}
    holdout: [GFDL-ESM4, MCM-UA-1-0, MRI-ESM2-0]
    allowed_use: pretrain_forecast
    simulation_calendar: true
    months: 1850-01..2014-12
    climatology: 1900-01..1999-12
    detrend: true
    credit: CMIP6 modelling centres, CC BY-SA 4.0; rebuilt from the 40 EOFs of github.com/andr-groth/VAE-precip-predict

target: ersst

models:
  earthformer: {type: earthformer, width: 32, dropout: 0}

protocols:
  simulate:
    steps: 8000
    lr: 1e-3
    loss: {field: 1, nino34: 0.1}
    sampling: balanced
    validate_every: 2000
    select: {metric: rmse}
  fit: {steps: 600, lr: 1e-3, loss: {field: 1, nino34: 0.1}, validate_every: 100, select: {metric: rmse}}

rungs:
  masked:
    task: masked
    model: earthformer
    pool: [ersst_early]
    masks: [element, month, block, middle_gap, future_gap]
    steps: 1500
    lr: 1e-3
    loss: {coefficients: 0.1, field: 1}
    validate_every: 1500
  simulated: {model: earthformer, inputs: [cmip], head: zero_output, protocol: simulate}
  annealed: {from: simulated@last, inputs: [cmip], protocol: simulate, seed: 1, steps: 1000, batch: 4, lr: 2e-4, validate_every: 500}
  cmip_final: {continues: annealed, steps: 700}

candidates:
  scratch: {model: earthformer, head: zero_output, protocol: fit}
  from_masked: {like: scratch, from: masked}
  from_cmip: {from: cmip_final, protocol: fit, steps: 100, lr: 1e-5, trainable: decoder_last_block, validate_every: 25}
  with_height:
    from: cmip_final
    protocol: fit
    inputs: [ersst, height]
    reinitialize: [first_convolution]
    steps: 400
    lr: {fresh: 1e-3, reused: 1e-5}

twins:
  without_height: {of: with_height, zero_inputs: [height]}

thresholds:
  adoption:
    primary: {metric: nino34_corr, min_effect: 0.02}
    guards:
      - {metric: rmse, max_regression: 0.005}
      - {metric: window_acc, max_regression: 0.01}

budget: 3

consultations:
  held_out:
    question: Does the pretrained network forecast climate models that it never saw?
    split: holdout
    reference: lim
    candidates: [cmip_final]
  masked_pretraining:
    question: Does masked pretraining on ERSST before 1981 help?
    reference: scratch
    candidates: [from_masked]
  cmip_pretraining:
    question: Does CMIP6 forecast pretraining help, against that and against the linear model?
    comparisons:
      - {name: against_masked, reference: from_masked, candidates: [from_cmip]}
      - {name: against_lim, reference: lim, candidates: [from_cmip]}
  subsurface:
    question: Does sea-surface height help, against its twin?
    reference: without_height
    candidates: [with_height]

case_studies:
  el_nino_2015: 2015-01..2015-12

final_test:
  model: from_cmip    # the best primary on the train tail, named before any look
  metrics: [rmse, nino34_corr]
  expectation: A lower RMSE than persistence and zero, and a Niño-3.4 correlation near 0.4. No resolvable difference from lim.

assumptions:
  - The CMIP6 fields are truncated. They are rebuilt from 40 EOFs on a 5° grid, and those appear to be fitted on the held-out models too.
  - Sea-surface height is a proxy for heat content. No simulated height was at hand, so it is added at transfer, through a fresh first convolution.
  - The validation years were looked at while the product was built, outside this ledger, with the baselines and small networks.
  - The scores of the baselines and of a linear model on the test years were known to the project beforehand.
  - Settings were chosen on the train tail, which is therefore flattered. Each run has one seed.
  - The network has width 32, half that of the original studies, so that the study runs on two CPU cores.
