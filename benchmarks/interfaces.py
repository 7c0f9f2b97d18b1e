"""Each command, Python call and documented query, on a hindcast of 20 years and on one of 200."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from string import Template

import studyspec as api
from benchmarks import ROOT
from benchmarks.measuring import Effort, Row, apart, growth, timed
from benchmarks.processes import studyspec
from benchmarks.studies import fresh, record
from studyspec.months import Months

YEARS = 20
# It has the demo's names, so that the manual's queries run on it.
STUDY = Template("""\
studyspec: 1
study: demo
splits:
  train: $train
  validation: $first..2020
  test: 2021..2026
  folds: {scheme: rolling, months: 24}
stores:
  sst: {path: sst.nc, allowed_use: observed}
models:
  small: {type: mlp, width: 32}
candidates:
  network: {model: small, steps: 20, batch: 32, lr: 1e-3, seeds: [0, 1]}
ensembles:
  blend: {of: [network, seasonal_lim]}
baselines: [persistence, seasonal_lim]
thresholds:
  adoption: {primary: {metric: nino34_corr}, guards: [{metric: rmse}, {metric: nino34_crps}]}
consultations:
  first: {reference: seasonal_lim, candidates: [network, blend]}
final_test: {model: blend, expectation: It does as well as in the hindcast.}
""")
COMMANDS = (
    "inspect sst.nc",
    "init other.yaml --from sst.nc",
    "validate study.yaml",
    "plan --device cpu",
    "power",
    "execute --no-consult --device cpu",
    "execute --device cpu",
    "execute",
    "status",
    "ledger",
    "report",
    "report --export tables",
    "forecast study.yaml blend --issued 2015-06",
    "forecast study.yaml blend --split validation",
    "verify",
    "verify --deep --device cpu",
    "bundle",
    "verify demo.bundle.zip",
    "freeze --device cpu",
    "final-test --device cpu",
)


def prepared(years: int) -> Path:
    first = 2021 - years
    folder = fresh(f"interfaces-{years}", STUDY.substitute(train=f"{first - 40}..{first - 1}", first=first))
    (folder / "sst.nc").symlink_to(apart(record, 2, Months.parse(f"{first - 40}..2026")))
    return folder


def calls(folder: Path) -> dict[str, Callable[[], object]]:
    study = api.load(folder / "study.yaml", workspace=folder / "workspace", device="cpu")
    ours, theirs = (study.forecasts(run) for run in ("blend", "persistence"))
    queries = re.findall(r"```sql\n(.*?)```", (ROOT / "docs" / "sql.md").read_text(), re.DOTALL)
    return {
        "`plan()`": study.plan,
        "`scores()`": study.scores,
        "`forecasts()`": partial(study.forecasts, "blend"),
        "`compare()`": partial(api.compare, ours.nino34, theirs.nino34, ours.nino34_observed),
        **{f"The manual's query {n}": partial(study.sql, query) for n, query in enumerate(queries, 1)},
        # Last, since its ledger entry makes the next query write the database again.
        "`forecast()`": partial(study.forecast, "blend", "2015-06"),
    }


def rows(effort: Effort) -> Iterator[Row]:
    years = YEARS * 10 // effort.shrink
    folders, usual = (prepared(years), prepared(YEARS)), f"{YEARS} years"
    for command in COMMANDS:
        many, few = (studyspec(folder, *command.split()) for folder in folders)
        yield growth(
            f"`{command}`, {years} years, in {many.gigabytes:.1f} GB", many.seconds, few.seconds, usual, 10
        )
    large, small = map(calls, folders)
    for name in large:
        small[name]()  # so that its imports are not timed
        yield growth(f"{name}, {years} years", timed(large[name]), timed(small[name]), usual, limit=10)
