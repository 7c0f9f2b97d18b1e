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
  simulate: {steps: 8000, lr: 1e-3, loss: {field: 1, nino34: 0.1}, sampling: balanced, validate_every: 2000, select: {metric: rmse}}
  transfer: {steps: 300, lr: 5e-5, loss: {field: 1, nino34: 0.1}, validate_every: 50, select: {metric: rmse}}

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

candidates:
  from_cmip: {from: annealed, protocol: transfer}
  scratch: {model: earthformer, head: zero_output, protocol: transfer, steps: 600, lr: 1e-3, validate_every: 100}
  from_masked: {like: scratch, from: masked}
