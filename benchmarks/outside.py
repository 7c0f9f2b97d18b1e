"""Scoring an outside hindcast of 1° maps by its CRPS, from the NetCDF file to the report."""

from collections.abc import Iterator
from pathlib import Path
from string import Template

import netCDF4
import numpy as np
import xarray as xr

from benchmarks.measuring import Effort, Row, apart, footprint, growth
from benchmarks.studies import FOLDER, estimates, execute, record
from studyspec.months import Months

MEMBERS, LEADS, STARTS = 50, 14, slice("2011-12", "2014-10")
STUDY = Template("""\
studyspec: 1
study: outside
title: Does an outside ensemble beat persistence?
domain: {grid: [60, 160]}
splits: {train: 2001..2010, validation: 2011..2015}
stores:
  sst: {path: "$truth", allowed_use: observed}
forecasts:
  theirs: {path: "$path", init: last_observed, first_lead: 1, base: target}
baselines: [persistence]
thresholds:
  adoption: {primary: {metric: crps}, guards: [{metric: nino34_crps}]}
consultations:
  look: {reference: persistence, candidates: [theirs]}
""")


def hindcast(truth: Path, members: int) -> Path:
    """Damped persistence with noise, on the tropical Pacific. 50 members take 0.5 GB, packed."""
    path = FOLDER / f"hindcast-{members}-members.nc"
    if path.exists():
        return path
    field = xr.load_dataarray(truth).sel(lat=slice(-30, 30), lon=slice(120, 280))
    usual = field.sel(time=slice("2001", "2010")).groupby("time.month").mean()
    last = (field.sel(time=STARTS).groupby("time.month") - usual).drop_vars("month").rename(time="init")
    leads, rng = np.arange(1, LEADS + 1), np.random.default_rng(0)
    axes = xr.Dataset(coords={**last.coords, "member": range(members), "lead": ("lead", leads)})
    axes.to_netcdf(draft := path.with_suffix(".draft"))
    with netCDF4.Dataset(draft, "a") as file:
        maps = file.createVariable("sst", "i2", ("init", "member", "lead", "lat", "lon"), fill_value=-32767)
        maps.setncatts({"units": "degC", "scale_factor": 1e-3})
        for start, state in enumerate(last.values):
            noise = 0.4 * rng.standard_normal(maps.shape[1:], np.float32)
            values = np.nan_to_num(state) * 0.9 ** leads[:, None, None] + noise
            maps[start] = np.ma.masked_array(values, np.broadcast_to(np.isnan(state), values.shape))
    return draft.rename(path)


def study(members: int) -> str:
    truth = apart(record, 1, Months.parse("1981..2020"))
    return STUDY.substitute(truth=truth, path=apart(hindcast, truth, members))


def rows(effort: Effort) -> Iterator[Row]:
    members = MEMBERS // effort.shrink
    (_, many), (_, few) = (execute("outside", study(count)) for count in (members, members // 10))
    name = f"Outside hindcast, {members} members × 35 starts × {LEADS} leads on 60×160"
    yield growth(name, many.seconds, few.seconds, f"{members // 10} members", limit=10)
    yield footprint(f"{name}: peak memory", many.gigabytes, 2, f"{few.gigabytes:.2f} GB, a tenth as many")
    yield from estimates(name, study(members), many)
