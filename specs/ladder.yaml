studyspec: 1
study: ladder
title: Does masked pretraining on historical SST reconstructions improve forecasts?

splits:
  train: 1981-01..2010-12
  validation: 2011-01..2015-12
  test: 2016-01..2020-12

stores:
  era5:
    path: era5/*.nc
    allowed_use: observed
    credit: ERA5, Copernicus Climate Change Service
    download:
      cds: reanalysis-era5-single-levels-monthly-means
      months: 1981-01..2020-12
      request:
        product_type: [monthly_averaged_reanalysis]
        variable: [sea_surface_temperature]
        time: ["00:00"]
        data_format: netcdf
        download_format: unarchived
  ersst:
    path: ersst/*.nc
    allowed_use: pretrain_only
    months: 1854-01..1980-12
    climatology: 1951-01..1980-12
    credit: ERSSTv5, NOAA NCEI
    download: {url: "https://downloads.psl.noaa.gov/Datasets/noaa.ersst.v5/sst.mnmean.nc"}
  hadisst:
    like: ersst
    path: hadisst/*.nc*
    months: 1870-01..1980-12
    credit: HadISST1, Met Office Hadley Centre, for non-commercial use
    download: {url: "https://www.metoffice.gov.uk/hadobs/hadisst/data/HadISST_sst.nc.gz"}
  cobe:
    like: ersst
    path: cobe/*.nc
    months: 1850-01..1980-12
    credit: COBE-SST2, Japan Meteorological Agency
    download: {url: "https://downloads.psl.noaa.gov/Datasets/COBE2/sst.mon.mean.nc"}

models:
  earthformer: {type: earthformer, width: 64, dropout: 0.1}

protocols:
  transfer:
    steps: 1000
    trainable: decoder_last_block
    lr: {fresh: 1e-4, reused: 5e-6}
    loss: {coefficients: 1}
    validate_every: epoch
    select:
      split: validation
      metric: nino34_corr
      because: The original studies trained on all 335 windows and chose each step on 2011–2015.

rungs:
  v0: {task: masked, model: earthformer, pool: [era5], masks: [element], steps: 3000, lr: 1e-4, validate_every: 500}
  v1: {after: v0, masks: [element, month, block]}
  v2: {after: v1, masks: [element, month, block, middle_gap, future_gap]}
  v3: {after: v2, pool: [era5, ersst]}
  v4: {after: v3, sampling: balanced}
  v5: {after: v4, pool: [era5, ersst, hadisst]}
  v6: {after: v5, pool: [era5, ersst, hadisst, cobe]}
  v7: {after: v6, loss: {coefficients: 1, nino34: 1, equator: 1, tendency: 1}}

candidates:
  v4_transfer: {from: v4, protocol: transfer, inputs: [era5], head: zero_output}
  v6_transfer: {like: v4_transfer, from: v6}
  v7_transfer: {like: v4_transfer, from: v7}

thresholds:
  adoption:
    primary: {metric: nino34_corr, min_effect: 0.02}
    guards:
      - {metric: rmse, max_regression: 0.005}
      - {metric: window_acc, max_regression: 0.01}

bootstrap: {block: 6, resamples: 10000, level: 0.90, seed: 20260703, interval: percentile}

consultations:
  transfers:
    question: Which of the ladder's choices did the data resolve?
    exploratory: true
    diagnostics: [acc, amplitude, nino34_amplitude, cancellation_cosine, opposing_energy]
    comparisons:
      - {name: more_stores, reference: v4_transfer, candidates: [v6_transfer]}
      - {name: physical_terms, reference: v6_transfer, candidates: [v7_transfer]}

case_studies:
  el_nino_2015: 2015-01..2015-12

assumptions:
  - Fields are interpolated bilinearly, and each wavelet band keeps its place on the map.
  - The loss residual_skill_v0 is the mean squared error of the normalized coefficients.
  - AdamW has a weight decay of 1e-5, and gradients are clipped at a norm of 1.
  - The changes from `v0` to `v3` are inferred, every rung takes the 3,000 steps of `v6`, and the loss terms of `v7` have weight 1.
  - A masked rung is selected on the last tenth of each store, which it does not train on.
  - The third transferred rung, besides `v6` and `v7`, is `v4`.
