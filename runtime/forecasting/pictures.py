"""The pictures that `forecast` and `inspect` draw."""

from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure

from studyspec.language.metrics import index_label
from studyspec.language.schema.domain import Grid
from studyspec.runtime.stores.arrays import Array

_TEXT_STAYS_TEXT = rc_context({"text.parse_math": False})


_MOST_PANELS, _MOST_PLUMES = 4, 12


@_TEXT_STAYS_TEXT
def draw_plume(forecasts: xr.Dataset, path: Path) -> None:
    """The first few indices, or else the domain's mean: what was observed, each member, and their mean."""
    names = [str(name) for name in forecasts.data_vars if f"{name}_mean" in forecasts][:_MOST_PANELS]
    if not names:
        (field,) = forecasts.data_vars.values()
        areas = forecasts["lat"].copy(data=np.cos(np.deg2rad(forecasts["lat"].to_numpy())))
        mean, names = field.weighted(areas).mean(["lat", "lon"], keep_attrs=True), [f"mean {field.name}"]
        members = mean if "member" in mean.dims else mean.expand_dims("member")
        forecasts = forecasts.drop_dims(["lat", "lon"]).assign(
            {names[0]: members, f"{names[0]}_mean": members.mean("member")}
        )
    figure = Figure(figsize=(7, 1 + 2.6 * len(names)), layout="constrained")
    for row, name in enumerate(names, 1):
        _draw_index(figure.add_subplot(len(names), 1, row), forecasts, name)
    figure.axes[0].legend(frameon=False, fontsize="small")
    figure.suptitle(forecasts.attrs["title"])
    figure.savefig(path, dpi=150)


def _draw_index(axes: Axes, forecasts: xr.Dataset, name: str) -> None:
    starts, units = forecasts.sizes["init"], forecasts[name].attrs.get("units", "")
    axes.axhline(0, color="0.7", linewidth=0.8)
    if units == "degC" and f"{name}_observed" in forecasts:
        axes.axhline(-0.5, color="0.5", linewidth=0.8, linestyle="--")
        axes.axhline(0.5, color="0.5", linewidth=0.8, linestyle="--", label="±0.5 °C")
    for position, colour in enumerate(colormaps["viridis"](np.linspace(0.85, 0.2, starts + 1)[1:])):
        one, few = forecasts.isel(init=position), starts <= _MOST_PLUMES
        if few and one[name].sizes["member"] > 1:
            axes.plot(
                one["valid_time"],
                one[name].transpose("lead", "member"),
                color=colour,
                linewidth=0.5,
                alpha=0.35,
            )[0].set_label(None if position else "members")
        label = f"mean, issued {str(one['init'].to_numpy())[:7]}" if few else None
        axes.plot(
            one["valid_time"],
            one[f"{name}_mean"],
            color=colour,
            linewidth=2 if few else 0.6,
            label=label,
            zorder=3,
        )
    if (observed := forecasts.get(f"{name}_observed")) is not None:
        axes.plot(observed["time"], observed, color="black", linewidth=1.5, label="observed", zorder=4)
    label = f"{index_label(name)} anomaly ({units.replace('degC', '°C') or 'source units'})"
    axes.set(xlabel="Target month", ylabel=label)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]
    axes.spines[["top", "right"]].set_visible(False)


@_TEXT_STAYS_TEXT
def draw_map(values: Array, grid: Grid, title: str, path: Path) -> None:
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.add_subplot(facecolor="0.8", title=title, xlabel="Longitude (°E)", ylabel="Latitude (°N)")
    image = axes.imshow(values, origin="lower", extent=(*grid.lon, *grid.lat), interpolation="nearest")
    figure.colorbar(
        image, label="As read; temperatures in °C; land in grey", orientation="horizontal", shrink=0.6
    )
    figure.savefig(path, dpi=150)
