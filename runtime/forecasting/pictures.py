"""The pictures that `forecast` and `inspect` draw."""

from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib import colormaps, rc_context
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure

from studyspec.language.schema.domain import Grid
from studyspec.runtime.stores.arrays import Array

_TEXT_STAYS_TEXT = rc_context({"text.parse_math": False})


@_TEXT_STAYS_TEXT
def draw_plume(forecasts: xr.Dataset, path: Path) -> None:
    """Each index, or else the domain's mean, with a line for each issue month and seed."""
    series = {name: one for name, one in forecasts.data_vars.items() if "lat" not in one.dims}
    areas = forecasts["lat"].copy(data=np.cos(np.deg2rad(forecasts["lat"].to_numpy())))
    series = series or {
        f"mean {n}": one.weighted(areas).mean(["lat", "lon"], keep_attrs=True) for n, one in forecasts.items()
    }
    figure = Figure(figsize=(7, 1 + 2.6 * len(series)), layout="constrained")
    colours = colormaps["viridis"](np.linspace(0.85, 0, forecasts.sizes["init"] + 1)[1:])
    for row, (name, values) in enumerate(series.items(), 1):
        axes = figure.add_subplot(len(series), 1, row)
        axes.axhline(0, color="0.7", linewidth=0.8)
        for position, colour in enumerate(colours):
            one = values.isel(init=position)
            lines = axes.plot(one["valid_time"], one.transpose("lead", "member"), color=colour, marker=".")
            lines[0].set_label(str(one["init"].to_numpy())[:7])
        axes.set(
            xlabel="Target month", ylabel=f"{name} anomaly ({values.attrs.get('units', 'source units')})"
        )
        axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]
        axes.spines[["top", "right"]].set_visible(False)
    if len(colours) <= 12:
        figure.axes[0].legend(title="Issued", frameon=False)
    figure.suptitle(forecasts.attrs["title"])
    figure.savefig(path, dpi=150)


@_TEXT_STAYS_TEXT
def draw_map(values: Array, grid: Grid, title: str, path: Path) -> None:
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.add_subplot(facecolor="0.8", title=title, xlabel="Longitude (°E)", ylabel="Latitude (°N)")
    image = axes.imshow(values, origin="lower", extent=(*grid.lon, *grid.lat), interpolation="nearest")
    figure.colorbar(
        image, label="As read; temperatures in °C; land in grey", orientation="horizontal", shrink=0.6
    )
    figure.savefig(path, dpi=150)
