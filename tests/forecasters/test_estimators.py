"""Series as the target, and estimators as runs, through the command line."""

import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from scipy.linalg import expm
from sklearn.linear_model import Ridge

from support.cli import Folder
from support.series import HEADER, OPERATOR, ROLLING, ahead, anomalies, column, consult, record, score

RIDGE = (
    'models:\n  ridge: {type: "sklearn.linear_model:Ridge", alpha: 30}\ncandidates:\n  mine: {model: ridge}\n'
)
LINEAR = "models:\n  linear: {type: seasonal_lim}\ncandidates:\n  mine: {model: linear}\n"
OWN = """\
import numpy as np

class Own:
    def __init__(self, geometry):
        self.shape = geometry.output_shape

    def fit(self, X, y):
        self.weights = np.linalg.lstsq(X, y)[0]

    def predict(self, X, month):
        return X @ self.weights
"""


def test_ridge_gives_what_scikit_learn_gives_and_is_audited_to_the_final_test(study):
    study.write(HEADER, RIDGE, consult("mine"), "final_test: {expectation: Some skill.}\n")
    assert "--allow-code" in study.run("execute", code=2).err
    assert "adopted" in study.run("execute", "--allow-code").out
    values = anomalies(record())
    scale = values[:"1996"].std(ddof=0)

    def windows(issued, leads):
        return np.stack([ahead(values[name] / scale[name], issued, leads) for name in values], -1).reshape(
            len(issued), -1
        )

    train, found = values["1961-03":"1995-08"].index, column(study, "mine", "heat_forecast")
    model = Ridge(alpha=30).fit(windows(train, [-2, -1, 0]), windows(train, [1, 2, 3, 4]))
    expected = model.predict(windows(found.index, [-2, -1, 0])).reshape(-1, 4, 3)[..., 1] * scale["Heat"]
    np.testing.assert_allclose(found, expected, atol=1e-3)
    study.run("forecast", "study.yaml", "mine", "--issued", "2000-06", "--allow-code")
    fresh = xr.load_dataset(study.path / "forecast.nc", decode_timedelta=False)
    np.testing.assert_allclose(fresh["heat"].squeeze(), found.loc["2000-06"], atol=1e-4)
    study.run("freeze", "--allow-code")
    assert "nino34_rmse differs" in study.run("final-test", "--allow-code").out
    study.run("bundle", "--output", "all.zip")
    checked = study.run("verify", "all.zip", "--deep", "--spec", "study.yaml", "--allow-code").out
    assert "repeated evaluations" in checked and "not repeated" not in checked
    assert not [path for path in (study.path / "workspace").rglob("*") if path.suffix in (".pkl", ".pickle")]


def test_a_twin_without_the_heat_content_is_worse_and_never_sees_it(study, tmp_path_factory):
    spec = HEADER, LINEAR, "twins:\n  blind: {of: mine, zero_inputs: [heat]}\n", consult("mine")
    study.write(*spec)
    study.run("execute")
    assert study.column("SELECT verdict FROM comparisons WHERE effect = 'input'") == ["better"]
    other = Folder(tmp_path_factory.mktemp("other"))
    record().assign(Heat=record(1)["Heat"]).to_csv(other.path / "indices.csv")
    other.write(*spec)
    other.run("execute")
    for run, same in [("blind", True), ("mine", False)]:
        assert np.allclose(*(column(one, run, "nino34_forecast") for one in (study, other))) == same


def test_no_rolling_forecast_depends_on_a_month_after_its_issue(study, tmp_path_factory):
    runs = RIDGE.replace("candidates:", "  linear: {type: seasonal_lim}\ncandidates:\n  lin: {model: linear}")
    runs = runs.replace("model: ridge}", "model: ridge, vary: {alpha: [1, 1000]}}")
    spec = (
        ROLLING,
        runs,
        "ensembles:\n  blend: {of: [mine, lim], dress: true}\n",
        consult("mine", "lin", "blend"),
    )
    changed, table = Folder(tmp_path_factory.mktemp("changed")), record()
    table["2001-01":] = record(1)["2001-01":]
    table.to_csv(changed.path / "indices.csv")
    for folder in (study, changed):
        folder.write(*spec)
        folder.run("execute", "--allow-code")
    for run, name in [("mine", "forecast"), ("lin", "forecast"), ("lin", "variance"), ("blend", "variance")]:
        before, after = (column(folder, run, f"nino34_{name}") for folder in (study, changed))
        assert before[:"2000-12"].equals(after[:"2000-12"])
        assert name == "variance" or not np.allclose(before.loc["2001-01"], after.loc["2001-01"])


def test_a_sweep_is_one_candidate_whose_winner_is_chosen_on_the_tail(study):
    study.write(
        HEADER,
        RIDGE.replace("ridge}", "ridge, vary: {alpha: [1e5, 3, 1e4]}, select: {metric: nino34_rmse}}"),
        consult("mine"),
    )
    study.run("execute", "--allow-code")
    (row,) = study.sql(
        "SELECT summary -> 'chosen' AS chosen, summary -> 'windows' AS windows FROM runs WHERE run = 'mine'"
    )
    assert row == {"chosen": '{"alpha":3}', "windows": str(35 * 12 - 6)}
    assert study.column("SELECT level FROM comparisons") == [0.9]


def test_an_estimator_of_simulations_is_scored_as_it_is_beside_their_analogs(study):
    ensemble = np.stack([record(seed).to_numpy() for seed in range(1, 9)])
    time = np.array(record().index, "datetime64[ns]")
    variables = {
        name: (("run", "time"), ensemble[..., at]) for at, name in enumerate(["nino34", "heat", "other"])
    }
    xr.Dataset(variables, {"time": time, "run": list("abcdefgh")}).to_netcdf(study.path / "model.nc")
    study.write(
        HEADER,
        "  model: {path: model.nc, series: [nino34, heat, other], member_dimension: run, holdout: [h],\n",
        "          allowed_use: pretrain_forecast, simulation_calendar: true}\n",
        "models: {linear: {type: seasonal_lim}, analogs: {type: analog, library: model}}\n",
        "rungs: {learnt: {model: linear, inputs: [model]}}\n",
        "candidates: {as_it_is: {from: learnt, steps: 0}, analog: {model: analogs}}\n",
        consult("as_it_is", "analog"),
    )
    study.run("execute")
    assert set(study.outcomes().values()) == {"adopted"}
    assert len(set(study.column("SELECT sha256 FROM checkpoints WHERE run IN ('learnt', 'as_it_is')"))) == 1
    assert 0.85 < score(study, "analog", "nino34_spread_ratio") < 1.2
    variables["nino34"][1][3] = record()["N34"] + np.random.default_rng(0).normal(0, 0.1, len(time))
    xr.Dataset(variables, {"time": time, "run": list("abcdefgh")}).to_netcdf(study.path / "model.nc")
    assert "member d follows" in study.run("execute", "--workspace", "elsewhere", code=3).err


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("X @ self.weights", "X @ self.weights.T", "own.py:11: ValueError"),
        ("X @ self.weights", "X[:, :3]", "own.py:10 predicts 3 values for a window, and must give 12"),
        ("X @ self.weights", "(X - X.mean(0)) @ self.weights", "other windows of its batch"),
        (
            "lstsq(X, y)[0]",
            "lstsq(X, y)[0] + np.random.default_rng().normal()",
            "Seed all its random numbers",
        ),
        ("import numpy as np", "import nosuchlibrary", "Install that package"),
    ],
)
def test_an_estimators_mistake_gets_a_short_message_before_registration(study, old, new, expected):
    (study.path / "own.py").write_text(OWN.replace(old, new))
    study.write(HEADER, RIDGE.replace('"sklearn.linear_model:Ridge", alpha: 30', "own:Own"), consult("mine"))
    message = study.run("execute", "--allow-code", code=2).err
    assert expected in message and len(message.splitlines()) < 5
    assert not study.ledger()


def test_a_pipeline_of_one_output_is_fitted_for_each(study):
    (study.path / "own.py").write_text(
        "from sklearn.linear_model import BayesianRidge\nfrom sklearn.pipeline import make_pipeline\n"
        "def build():\n    return make_pipeline(BayesianRidge())\n"
    )
    model = "own:build, predicts: [nino34]"
    study.write(HEADER, RIDGE.replace('"sklearn.linear_model:Ridge", alpha: 30', model), consult("mine"))
    assert "adopted" in study.run("execute", "--allow-code").out
    assert score(study, "mine", "heat_rmse") is None


@pytest.mark.slow
def test_the_xro_example_learns_the_oscillator_across_a_gap(study):
    study.run("init", "--example", "xro")
    blocked = "{validation: 1961..2010, folds: {scheme: blocked, months: 200, gap: 5}}"
    header = HEADER.replace("{train: 1961..1995, validation: 1996..2005, test: 2006..2010}", blocked)
    study.write(
        header,
        RIDGE.replace('"sklearn.linear_model:Ridge", alpha: 30', "xro_example:Xro, harmonics: 1"),
        consult("mine", reference="lim"),
    )
    study.run("execute", "--allow-code")
    # XRO fits monthly differences, and gives the mean of ten steps through each month.
    found, tendency = column(study, "mine", "nino34_forecast"), OPERATOR - np.eye(3)
    states = anomalies(record(), (1961, 2010)).loc[found.index].to_numpy() / [1, 10, 1]
    expected = np.transpose([(states @ expm((lead - 0.45) * tendency))[:, 0] for lead in found.columns])
    assert np.std(found.to_numpy() - expected) < 0.2 * expected.std()
    assert score(study, "mine", "nino34_rmse") < 1.1 * score(study, "lim", "nino34_rmse")


def test_a_study_of_series_reaches_its_report_without_torch(folder):
    record().to_csv(folder.path / "indices.csv")
    folder.run("init", "--from", "indices.csv")
    script = (
        "import sys, studyspec; print(studyspec.load('study.yaml').execute().pdf.stat().st_size, 'torch' "
        "in sys.modules)"
    )
    size, loaded = subprocess.check_output([sys.executable, "-c", script], cwd=folder.path, text=True).split()
    assert int(size) > 20_000 and loaded == "False"
