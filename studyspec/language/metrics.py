"""The names that a spec may use for metrics, and which way each one improves.

Their formulas are in `studyspec.audit.statistics.metrics`; this table lets `validate` work without NumPy.
"""

from typing import Literal

from studyspec.language.schema.domain import Domain

# 1: higher is better. -1: lower is better. 0: descriptive, so no rule can rest on it.
Direction = Literal[1, -1, 0]

FIELD_METRICS: dict[str, Direction] = {
    "rmse": -1,
    "acc": 1,
    "window_acc": 1,
    "coefficient_rmse": -1,
    "amplitude": 0,
    "equator_amplitude": 0,
    "cancellation_cosine": 0,
    "opposing_energy": 0,
    "windows_beating_persistence": 0,
    "leads_beating_zero": 0,
}
INDEX_METRICS: dict[str, Direction] = {"corr": 1, "corr_flat": 1, "rmse": -1, "amplitude": 0}


def directions(domain: Domain) -> dict[str, Direction]:
    """Every metric of the domain."""
    by_index = {f"{index}_{name}": way for index in domain.boxes() for name, way in INDEX_METRICS.items()}
    return FIELD_METRICS | by_index
