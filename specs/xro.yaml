studyspec: 1
study: xro
title: Do XRO's nonlinear terms improve on a seasonal linear model of the same ten indices?

splits: {validation: 1981..2020, folds: {scheme: blocked, months: 60, gap: 6}}

stores:
  oras5:
    package: pythoncro
    path: pyCRO/data/XRO_indices_oras5.nc
    series: [nino34, wwv, npmm, spmm, iob, iod, siod, tna, atl3, sasd]
    allowed_use: observed
    credit: ORAS5 indices of Zhao et al. (2024), CC BY 4.0

models:
  xro: {type: xro_example:Xro, quadratic: [iod]}

candidates:
  xro: {model: xro}

thresholds:
  adoption: {primary: {metric: nino34_corr, min_effect: 0.02}}

consultations:
  first: {reference: seasonal_lim, candidates: [xro]}

assumptions:
  - The published indices were detrended over their whole record, which no real forecast could do.
