studyspec: 1
study: heat_remedies
title: Does heat content help once it is mapped onto the simulations, or reduced to its leading modes?
uses: [phase_c.yaml]

stores:
  godas_mapped: {like: godas, quantile_map: cmip_heat}
  godas_modes: {like: godas, modes: 4}

candidates:
  mapped: {like: heat_30k, inputs: [era5, godas_mapped], select: {split: train_tail}}
  reduced: {like: mapped, inputs: [era5, godas_modes]}
  base: {like: pb1, select: {split: train_tail}}

twins:
  mapped_zeroed: {of: mapped, zero_inputs: [godas_mapped]}
  reduced_zeroed: {of: reduced, zero_inputs: [godas_modes]}

thresholds:
  controlled:
    primary: {metric: nino34_corr, min_effect: 0.02}
    guards:
      - {metric: rmse, max_regression: 0.005}
      - {metric: window_acc, max_regression: 0.01}
    must_beat_twin: true

bootstrap: {interval: calibrated}
budget: 1

consultations:
  remedies: {reference: base, candidates: [mapped, reduced], thresholds: controlled}
