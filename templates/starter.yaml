studyspec: 1
study: {{ study | yaml }}
title: Does a small Earthformer forecast better than persistence?

{% if domain %}
domain: {{ domain | yaml }}

{% endif %}
splits:
{% for name, months in splits.items() %}
  {{ name }}: {{ months }}{{ "    # `execute` seals these months; they can move until the first look" if name == "test" and not synthetic }}
{% endfor %}

stores:
  observed:
{% for key, value in store.items() %}
    {{ key }}: {{ value | yaml }}{{ "    # synthetic; for real data, write `path: sst.nc` instead" if synthetic }}
{% endfor %}
    allowed_use: observed

models:
  small: {type: earthformer, width: 16, dropout: 0}

candidates:
  network:
    model: small
    head: zero_output    # start at persistence
    steps: 400
    lr: 2e-3
    loss: {field: 1}
    validate_every: 100
    select: {split: train_tail, metric: rmse}

thresholds:
  adoption:
    primary: {metric: rmse, min_effect: 0.005}
    guards:
      - {metric: {{ "nino34_corr" if has_nino34 else "window_acc" }}, max_regression: 0.02}

consultations:
  first:
    reference: persistence
    candidates: [network]
    thresholds: adoption
    branches: {otherwise: stop}
