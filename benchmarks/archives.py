"""Synthetic archives of the real ones' size. They take 4.5 GB, and are kept in build/bench/."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

import netCDF4
import numpy as np

from benchmarks import ROOT

FIRST = 1980 * 12
QUARTER_DEGREE = {"lat": np.linspace(90, -90, 721), "lon": np.arange(1440) / 4}
DEEP = [238, 262, 303, 366, 459, 584, 747, 949, 1193, 1479, 1807, 2174, 2579, 3016, 3483, 3972, 4478]
GODAS = {
    "level": np.array([*range(5, 226, 10), *DEEP], float),
    "lat": np.linspace(-74.5, 64.5, 418),
    "lon": np.arange(360) + 0.5,
}
UNITS = {"time": "days since 1980-01-01", "level": "m", "lat": "degrees_north", "lon": "degrees_east"}


def write(path, axes, months, dtype="f4", **storage):
    axes = {"time": np.array(months) * 30.0} | axes
    noise = np.random.default_rng(0).normal(0, 0.3, [len(axis) for axis in axes.values()][1:])
    climate = (300 - axes["lat"][:, None] ** 2 / 330 + noise).round(2).astype(np.float32)
    with netCDF4.Dataset(path, "w") as file:
        for name, values in axes.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "f8", name)[:] = values
            file[name].units = UNITS[name]
        file["time"].calendar = "360_day"
        variable = file.createVariable("temperature", dtype, list(axes), fill_value=-32767, **storage)
        variable.setncatts(
            {"units": "K"} | ({"scale_factor": 1e-3, "add_offset": 290.0} if dtype == "i2" else {})
        )
        for index, month in enumerate(months):
            variable[index] = climate + month % 7 / 4


@dataclass(frozen=True)
class Archive:
    name: str
    axes: dict
    months: int
    months_per_file: int
    storage: dict = field(default_factory=dict)

    def written(self) -> Path:
        folder = ROOT / "build" / "bench" / f"{self.name}-{self.months}-months"
        if not folder.exists():
            draft = folder.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            for first in range(0, self.months, self.months_per_file):
                months = range(self.months)[first : first + self.months_per_file]
                write(draft / f"{1980 + first // 12}.nc", self.axes, months, **self.storage)
            draft.rename(folder)
        return folder


ARCHIVES = {
    "0.25° packed": Archive("packed", QUARTER_DEGREE, 480, 480, {"dtype": "i2"}),
    "0.25° compressed": Archive(
        "compressed", QUARTER_DEGREE, 480, 480, {"zlib": True, "complevel": 1, "chunksizes": (1, 361, 720)}
    ),
    "40 levels in yearly files": Archive("levels", GODAS, 120, 12),
}
