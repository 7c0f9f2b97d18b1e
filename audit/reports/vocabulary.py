"""The report's words for metrics, tiers and lists."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from studyspec.language.schema.domain import Index
from studyspec.months import Months

T = TypeVar("T")

TIERS = {
    "E1-TRAIN": "scored on train months. It shows how training went, and is no evidence of skill",
    "E2-SIM": "scored on simulations. It is no evidence about the observed ocean",
    "E3-VAL": "scored on observed validation months, which may guide choices, unlike a sealed test",
    "E4a-TEST": "the sealed test, on observed months that were read once, under a protocol frozen beforehand",
    "E4b-TEST": "a second read of test months that were already spent",
}

SCORED_ON = {
    "E1-TRAIN": "train months",
    "E2-SIM": "simulations",
    "E3-VAL": "validation months",
    "E4a-TEST": "sealed months, first read",
    "E4b-TEST": "test months, read again",
}

TRAINING_METRICS = {
    "train_loss": "training loss",
    "loss": "selection loss",
    "hidden_mse": "hidden MSE",
    "index_mse": "index MSE",
    "tendency_mse": "tendency MSE",
    "tendency_corr": "tendency correlation",
    "field_rmse": "field RMSE",
    "equator_rmse": "equatorial RMSE",
}
_MOST_NAMED = 6


def sentences(*parts: str) -> str:
    """Those that are not empty."""
    return " ".join(filter(None, parts))


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def outcome(name: str) -> str:
    return name.replace("_", " ")


def span(months: Months | str) -> str:
    return str(months).replace("..", " to ")


def running_mean(index: Index) -> str:
    return (
        "monthly mean"
        if index.mean == 1
        else f"{'centred' if index.centred else 'trailing'} three-month mean"
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[str]) -> str:
    *most, last = items
    return f"{', '.join(most)} and {last}" if most else last


def named(names: Iterable[str]) -> str:
    """A few names in italics, and a count of the rest."""
    quoted = [f"`{name}`" for name in dict.fromkeys(names)]
    hidden = len(quoted) - _MOST_NAMED
    return listed(quoted if hidden < 2 else [*quoted[:_MOST_NAMED], f"{hidden} others"])


def batches(items: Sequence[T], most: int) -> Iterator[Sequence[T]]:
    """As few batches as will do, of even size."""
    count = -(-len(items) // most)
    return (items[len(items) * n // count : len(items) * (n + 1) // count] for n in range(count))
