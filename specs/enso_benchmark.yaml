# A yardstick for ENSO forecasts. To enter your own model, inherit it with `uses: [enso_benchmark]`.
studyspec: 1
study: enso_benchmark
title: How well do the usual reference methods forecast Niño-3.4 from 2002 to 2020?

domain:
  horizon: 15    # a centred mean at lead 14 needs month 15
  indices: {nino34: {mean: 3, centred: true, leads: [3, 14]}}

splits:
  train: 1980..2001    # GODAS begins in 1980
  validation: 2002..2020
  folds: {scheme: rolling, months: 24}
  development: 1990..2001

target: sst

stores:
  sst:
    path: "global/*sst[v.]*.nc"
    climatology: {years: 30}
    allowed_use: observed
    credit: ERSSTv5 (Huang et al., 2017), NOAA NCEI
    download: {url: "https://downloads.psl.noaa.gov/Datasets/noaa.ersst.v5/sst.mnmean.nc"}
  height:
    path: global/*sshg*.nc
    quantity: ssh
    detrend: true
    indices: {wwv: {lat: [-5, 5], lon: [120, 280]}}
    allowed_use: observed
    credit: GODAS sea-surface height, NOAA NCEP and PSL
    download: {url: "https://downloads.psl.noaa.gov/Datasets/godas/sshg.{year}.nc", months: 1980..2020}
  basins:
    like: sst
    domain: {lat: [-50, 30], lon: [0, 360], grid: [40, 180]}
    detrend: true
    indices:    # the boxes of Zhao et al. (2024)
      npmm: {lat: [10, 25], lon: [200, 240]}
      spmm: {lat: [-25, -15], lon: [250, 270]}
      iob: {lat: [-20, 20], lon: [40, 100]}
      iod: {lat: [-10, 10], lon: [50, 70], minus: {lat: [-10, 0], lon: [90, 110]}}
      siod: {lat: [-25, -10], lon: [65, 85], minus: {lat: [-30, -10], lon: [90, 120]}}
      tna: {lat: [5, 25], lon: [305, 345]}
      atl3: {lat: [-3, 3], lon: [340, 360]}
      sasd: {lat: [-45, -35], lon: [300, 360], minus: {lat: [-30, -20], lon: [-40, 20]}}
  cmip6:
    members: cmip6/*.nc
    months: 1850..2014
    detrend: true
    allowed_use: pretrain_forecast
    simulation_calendar: true
    credit: CMIP6 historical runs, CC BY-SA 4.0

models:
  analogs: {type: analog, library: cmip6, predicts: [nino34]}
  xro: {type: xro_example:Xro, representation: indices, predicts: [nino34], quadratic: [iod]}

candidates:
  analogs: {model: analogs}
  xro: {model: xro, inputs: [sst, height, basins]}

forecasts:    # each is left out if you do not have its file
  ham_cnn:
    {path: hindcasts/ham2019_cnn.csv, base: 1981..2010,
     init: last_observed, first_lead: 1, mean: 3, centred: true, optional: true}
  iri_statistical:
    {path: hindcasts/iri_plume.csv, select: {kind: S}, base: 1981..2010,
     init: last_observed, first_lead: 1, mean: 3, centred: true, optional: true}
  iri_dynamical:
    {path: hindcasts/iri_plume.csv, select: {kind: D}, base: 1981..2010,
     init: last_observed, first_lead: 1, mean: 3, centred: true, optional: true}

baselines: [persistence, damped_persistence, seasonal_lim]

thresholds:
  benchmark: {primary: {metric: nino34_corr, min_effect: 0.02}}

budget: 1

consultations:
  references:
    question: Which of the usual methods beat a seasonal linear model of Pacific SST?
    reference: seasonal_lim
    comparisons:    # apart, since a comparison uses only the starts and leads that all its runs share
      - {name: methods, candidates: [analogs, xro]}
      - {name: published, candidates: [ham_cnn]}
      - {name: real_time, candidates: [iri_statistical, iri_dynamical]}
