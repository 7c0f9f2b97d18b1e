studyspec: 1
study: {{ study | yaml }}
{% if index %}
title: Does a linear model that follows the seasons forecast {{ index }} better than simpler ones?
{% else %}
title: Does a small Earthformer forecast better than a seasonal linear model?
{% endif %}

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

{% if index %}
models:
  linear: {type: seasonal_lim}    # or mlp, or your own network or estimator

candidates:
  all_series: {model: linear}

thresholds:
  adoption:
    primary: {metric: {{ index }}_corr, min_effect: 0.02}

consultations:
  first:
    references: [damped_persistence, lim]
    candidates: [all_series]
{% else %}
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
    references: [persistence, seasonal_lim]
    candidates: [network]
{% endif %}
    thresholds: adoption
    branches: {otherwise: stop}
