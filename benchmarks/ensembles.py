"""`studyspec.compare` on an ensemble's CRPS against persistence, beside climpred's `bootstrap` over starts.

climpred's CRPS is not the fair one, so the check takes the correction for the ensemble's size from its score.
The intervals are of different kinds: climpred draws starts independently, and ours allows for their overlap.
"""

import warnings
from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

import climpred
import numpy as np
import xarray as xr
from scipy.signal import lfilter

import studyspec
from benchmarks.measuring import Effort, Row, race, speedup

STARTS, LEADS, MEMBERS, ITERATIONS = 455, 14, 25, 1000


def synthetic() -> tuple[xr.DataArray, xr.DataArray, xr.DataArray]:
    """An ensemble, persistence, and the observed series."""
    rng, leads = np.random.default_rng(0), np.arange(1, LEADS + 1)
    time = xr.date_range("1982-01", periods=STARTS + LEADS, freq="MS", use_cftime=True)
    series = lfilter([0.4], [1, -0.9], rng.standard_normal(len(time)))
    mean = series[np.arange(STARTS)[:, None] + leads] + rng.normal(0, 0.5, (STARTS, LEADS))
    axes = {"member": range(MEMBERS), "init": time[:STARTS], "lead": leads}
    ensemble = xr.DataArray(mean + rng.normal(0, 0.5, (MEMBERS, STARTS, LEADS)), axes, name="nino34")
    ensemble.lead.attrs["units"] = "months"
    persistence = xr.DataArray(series[:STARTS], {"init": time[:STARTS]}).expand_dims(lead=leads)
    return ensemble, persistence, xr.DataArray(series, {"time": time}, name="nino34")


# climpred would download the table of CF names, only to label its coordinates.
@patch("cf_xarray.accessor.CFAccessor.add_canonical_attributes", lambda accessor, **options: accessor._obj)
def peer(ensemble: xr.DataArray, observed: xr.DataArray) -> xr.DataArray:
    return (
        climpred.HindcastEnsemble(ensemble)
        .add_observations(observed)
        .bootstrap(
            metric="crps",
            comparison="m2o",
            dim=["member", "init"],
            alignment="same_inits",
            reference="persistence",
            resample_dim="init",
            iterations=ITERATIONS,
            sig=90,
        )
        .nino34
    )


def rows(effort: Effort) -> Iterator[Row]:
    warnings.simplefilter("ignore")  # climpred's advice on chunks
    ensemble, persistence, observed = synthetic()
    sides = (
        partial(studyspec.compare, ensemble, persistence, observed, "crps"),
        partial(peer, ensemble, observed),
    )
    ours, theirs = (side() for side in sides)
    correction = abs(ensemble.values - ensemble.values[:, None]).mean() / 2 / (MEMBERS - 1)
    scores = theirs.sel(results="verify skill", skill=["initialized", "persistence"]).mean("lead")
    np.testing.assert_allclose([ours.candidate_value + correction, ours.reference_value], scores, rtol=1e-6)
    name = f"`compare`, CRPS of {STARTS} starts × {LEADS} leads × {MEMBERS} members"
    yield speedup(name, *race(effort, *sides), f"climpred, {ITERATIONS:,} iterations", target=100)
