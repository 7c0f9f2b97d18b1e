studyspec: 1
study: phase_b
title: Does forecast pretraining on CMIP6 simulations transfer to observations?
uses: [phase_a.yaml]

stores:
  cmip_sst:
    catalog: {variable: tos}
    members:
      CESM2: {institution: NCAR}
      CESM2-FV2: {institution: NCAR}
      CESM2-WACCM: {institution: NCAR}
      CESM2-WACCM-FV2: {institution: NCAR}
      E3SM-1-0: {institution: E3SM-Project}
      E3SM-1-1: {institution: E3SM-Project}
      E3SM-1-1-ECA: {institution: E3SM-Project}
      GFDL-CM4: {institution: NOAA-GFDL}
      GFDL-ESM4: {institution: NOAA-GFDL}
      GISS-E2-1-G: {institution: NASA-GISS}
      GISS-E2-1-G-CC: {institution: NASA-GISS}
      GISS-E2-1-H: {institution: NASA-GISS}
      MCM-UA-1-0: {institution: UA}
      MRI-ESM2-0: {institution: MRI}
    holdout: [GFDL-ESM4, MCM-UA-1-0, MRI-ESM2-0]
    allowed_use: pretrain_forecast
    simulation_calendar: true
    months: 1850-01..2014-12
    climatology: 1900-01..1999-12
    detrend: true
    credit: CMIP6 historical runs (r1i1p1f1), by their modelling centres, through Pangeo
  cmip_pilot:
    like: cmip_sst
    catalog: {variable: tos}
    members: {CESM2: {}, CESM2-WACCM: {}, E3SM-1-0: {}, E3SM-1-1: {}, GFDL-CM4: {}, GISS-E2-1-G: {}, MCM-UA-1-0: {}, MRI-ESM2-0: {}}
    holdout: [MCM-UA-1-0, MRI-ESM2-0]

protocols:
  simulate: {steps: 10000, lr: 1e-4, sampling: balanced, validate_every: 1000, select: {split: holdout}}

rungs:
  pilot: {like: sst_v1, inputs: [cmip_pilot], steps: 1000}
  sst_v1: {task: forecast, model: earthformer, inputs: [cmip_sst], protocol: simulate}
  sst_v2: {continues: sst_v1, steps: 10000}
  sst_v3: {continues: sst_v2, steps: 10000}

candidates:
  pb1: {from: sst_v3, protocol: transfer, inputs: [era5], head: zero_output}
  pb1_keep_head: {like: pb1, head: keep}

consultations:
  pb_1:
    question: Does the CMIP6 backbone beat the masked one, and with which head?
    reference: v6_transfer
    candidates: [pb1, pb1_keep_head]
    thresholds: adoption
    diagnostics: [amplitude, equator_amplitude, nino34_amplitude]
    branches: {otherwise: stop}

assumptions:
  - Held-out models are scored every 1,000 steps, and pooled with equal weight.
  - The pilot's six training and two held-out models are a choice made here.
  - Every outcome of `pb_1` ends the phase, so its second look stays unspent.
