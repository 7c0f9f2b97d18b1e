"""Each mistake is found, at its line, with its cause and fix, and causes no further message."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studyspec import InputError, validate
from studyspec.language.problems import SpecError

SPEC = """\
studyspec: 1
study: heat
splits:
  train: 1981-01..2010-12
  validation: 2011-01..2015-12
  test: 2016-01..2020-12
stores:
  sst: {path: sst.nc, allowed_use: observed}
  heat: {path: heat.nc, quantity: heat, allowed_use: observed}
  early: {path: early.nc, allowed_use: pretrain_only, months: 1900..1980}
  sim: {members: sim/*.nc, allowed_use: pretrain_forecast, simulation_calendar: true, holdout: [b]}
  sim_heat: {like: sim, members: sim_heat/*.nc, quantity: heat}
target: sst
models:
  net: {type: earthformer, width: 64}
protocols:
  transfer: {steps: 1000, lr: 1e-4}
rungs:
  one: {model: net, inputs: [sim], steps: 100, select: {split: holdout}}
  longer: {continues: one, steps: 200}
  both: {like: one, inputs: [sim, sim_heat], steps: 300}
  masked: {task: masked, model: net, pool: [early], masks: [element]}
  months: {after: masked, masks: [month], steps: 5}
candidates:
  base: {from: longer, protocol: transfer, inputs: [sst]}
  extra: {from: both, protocol: transfer, inputs: [sst, heat]}
  extra_long: {like: extra, steps: 2000}
twins:
  blind: {of: extra, zero_inputs: [heat]}
  blind_long: {of: extra_long, zero_inputs: [heat]}
thresholds:
  rule:
    primary: {metric: nino34_corr, min_effect: 0.02}
    guards: [{metric: rmse, max_regression: 0.005}]
bootstrap: {block: 6}
budget: 2
consultations:
  first:
    reference: base
    candidates: [extra]
    branches: {unresolved: second, otherwise: stop}
  second: {reference: base, candidates: [extra_long]}
case_studies:
  el_nino: 2015-01..2015-12
"""

MISTAKES = {
    "unknown key": ("steps: 1000, lr", "stpes: 1000, lr", "unknown key `stpes`.*Did you mean `steps`"),
    "unknown section": ("thresholds:\n", "threshold:\n", "Did you mean `thresholds`"),
    "wrong type": ("width: 64", "width: wide", "cannot be `wide`.*whole number"),
    "a boolean is no number": ("block: 6", "block: true", "expected a number"),
    "impossible value": ("lr: 1e-4", "lr: -1", "greater than 0"),
    "impossible month": ("2015-01..2015-12", "2015-13..2015-14", "no month 13"),
    "duplicate key": ("budget: 2", "budget: 2\nbudget: 3", "given twice"),
    "unknown name": ("from: longer", "from: longr", "unknown run `longr`.*Did you mean `longer`"),
    "unknown store": ("inputs: [sst]}", "inputs: [ssst]}", "Did you mean `sst`"),
    "unknown model type": ("type: earthformer", "type: earthfromer", "Did you mean `earthformer`"),
    "unknown metric": ("metric: rmse", "metric: rsme", "Did you mean `rmse`"),
    "a path as a name": ("study: heat", "study: ../heat", "is not a name"),
    "cycle": ("{continues: one,", "{continues: longer,", "a cycle"),
    "cycle of likes": ("{like: extra,", "{like: extra_long,", "a cycle"),
    "overlap": ("validation: 2011-01", "validation: 2010-01", "overlaps train in 2010-01..2010-12"),
    "order": ("test: 2016-01..2020-12", "test: 1960-01..1970-12", "comes before validation"),
    "short split": ("test: 2016-01..2020-12", "test: 2016-01..2016-12", "one window needs 26"),
    "climatology": ("{path: sst.nc,", "{path: sst.nc, climatology: 1991..2020,", "past the train split"),
    "late pretraining": ("1900..1980", "1900..2012", "reaches past the train split"),
    "pretraining input": (
        "inputs: [sst]}",
        "inputs: [sst, early], reinitialize: [x]}",
        "a pretraining store",
    ),
    "pretrain_only": (
        "months: {after: masked, masks: [month],",
        "f: {model: net, inputs: [early],",
        "forecasts",
    ),
    "held-out member": ("sim_heat/*.nc,", "sim_heat/*.nc, holdout: [],", "held-out `b` would train"),
    "two factors": (
        "masks: [month], steps",
        "masks: [month], lr: 1, steps",
        "several factors: `lr`, `masks`",
    ),
    "parent's inputs": ("{from: longer,", "{from: both,", "those of `both` `sst`, `heat`"),
    "mixed pool": ("pool: [early]", "pool: [early, heat]", "the pool mixes"),
    "continuation": ("{continues: one,", "{continues: one, seed: 3,", "changes `seed`"),
    "twin differs": ("{of: extra,", "{of: extra, steps: 5,", "unknown key `steps`"),
    "twin zeroes the target": (
        "extra, zero_inputs: [heat]",
        "extra, zero_inputs: [sst]",
        "not an extra input",
    ),
    "itself": ("candidates: [extra]", "candidates: [base]", "compared with itself"),
    "missed outcome": (", otherwise: stop}", "}", "do not say what follows `adopted`"),
    "branch cycle": ("[extra_long]}", "[extra_long], branches: {otherwise: first}}", "a cycle"),
    "budget": ("budget: 2", "budget: 1", "takes 2 looks, and the budget is 1"),
    "case study in a rule": ("metric: nino34_corr", "metric: el_nino", "never part of a rule"),
    "test in a rule": ("{split: holdout}", "{split: test}", "never part of a rule"),
    "unexplained selection": (
        "lr: 1e-4}",
        "lr: 1e-4, select: {split: validation}}",
        "needs a written reason",
    ),
    "descriptive primary": ("metric: nino34_corr", "metric: amplitude", "neither good nor bad"),
    "too many resamples": ("block: 6", "resamples: 1e9", "less than or equal to 100000"),
    "huge grid": ("budget: 2", "domain: {grid: [4000, 8000]}", "less than or equal to 384"),
    "no use": ("sst.nc, allowed_use: observed", "sst.nc", "does not say what it may be used for"),
    "no target": ("target: sst\n", "", "Name the truth with `target`"),
    "unknown baseline": (
        "budget: 2",
        "baselines: [zero, limm]",
        "no built-in run `limm`.*Did you mean `lim`",
    ),
    "no baselines": ("budget: 2", "baselines: []", "at least 1"),
    "a baseline twice": ("budget: 2", "baselines: [zero, zero]", "twice"),
    "a run as a baseline": ("budget: 2", "baselines: [base]", "no built-in run `base`"),
    "a file's setting on the simulator": (
        "{path: early.nc,",
        "{simulator: {}, variable: sst,",
        "`variable` would have no effect: the simulator reads no file.*Remove it",
    ),
    "nothing to reinitialize": (
        "masks: [element]}",
        "masks: [element], reinitialize: [first_convolution]}",
        "`reinitialize` would have no effect: `masked` loads no weights",
    ),
    "selection of a masked rung": (
        "masks: [element]}",
        "masks: [element], select: {split: train_tail}}",
        "`select` would have no effect",
    ),
    "bands without coefficients": (
        "{steps: 1000, lr: 1e-4}",
        "{steps: 1000, lr: 1e-4, loss: {field: 1, bands: {lowpass: 2}}}",
        "`bands` would have no effect",
    ),
    "a tag": ("budget: 2", "budget: !!python/object/apply:os.getpid []", "not part of the language"),
    "a tab": ("  net: {", "\tnet: {", "Use spaces"),
}
ELSEWHERE = {"held-out member", "branch cycle", "no target", "duplicate key", "no use"}


def problems(tmp_path, text):
    (tmp_path / "s.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(SpecError) as raised:
        validate(tmp_path / "s.yaml")
    return raised.value.problems


def test_the_base_spec_is_clean(tmp_path):
    (tmp_path / "s.yaml").write_text(SPEC)
    assert validate(tmp_path / "s.yaml") == []


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_located_and_explained(tmp_path, name):
    old, new, expected = MISTAKES[name]
    found = problems(tmp_path, SPEC.replace(old, new, 1))
    assert all(re.search(expected, f"{p.cause} {p.fix}") for p in found), "\n".join(map(str, found))
    if name not in ELSEWHERE:
        assert found[0].position[0] == SPEC[: SPEC.index(old)].count("\n")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("{path: early.nc,", "{path: early.nc, variable: sst,"),
        ("inputs: [sst]}", "inputs: [sst], reinitialize: [first_convolution]}"),
        ("lr: 1e-4}", "lr: 1e-4, loss: {coefficients: 1, bands: {lowpass: 2}}}"),
        (
            "budget: 2",
            "forecasts: {theirs: {path: a.csv, init: last_observed, first_lead: 1, base: target}}",
        ),
        ("metric: rmse", "metric: nino34_mae"),
    ],
)
def test_a_setting_passes_where_it_has_an_effect(tmp_path, old, new):
    assert old in SPEC
    (tmp_path / "s.yaml").write_text(SPEC.replace(old, new, 1))
    assert {finding.rule for finding in validate(tmp_path / "s.yaml")} <= {"unknown_lineage"}


def test_five_mistakes_give_five_messages_in_one_run(folder):
    text = SPEC
    for name in ["unknown key", "wrong type", "unknown name", "overlap", "missed outcome"]:
        text = text.replace(*MISTAKES[name][:2], 1)
    folder.write(text)
    message = folder.run("validate", "study.yaml", code=2).err
    places = re.findall(r"^study.yaml:(\d+):(\d+): error", message, re.MULTILINE)
    assert places == [("5", "15"), ("15", "35"), ("17", "14"), ("25", "16"), ("41", "15")]
    assert "   17 |   transfer: {stpes: 1000, lr: 1e-4}\n      |              ^\n" in message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "a: &a [x, x]\n"
            + "".join(f"{'a' * n}b: &{'a' * (n + 1)} [{f'*{chr(97) * n}, ' * 9}]\n" for n in range(1, 12)),
            "expands",
        ),
        ("a: &a [*a]\n", "expands"),
        ("a: " + "[" * 5000 + "]" * 5000, "nested"),
        ("# padding\n" * 30_000, "larger than"),
        ("a: [" + "1," * 100_000 + "]", "more than 20,000"),
        ("", "a spec is a mapping"),
        ("a: 1\n---\nb: 2\n", "single document"),
    ],
    ids=["alias bomb", "recursive alias", "nesting", "size", "values", "empty", "two documents"],
)
def test_a_file_past_the_limits_is_refused(folder, text, expected):
    folder.write(text)
    assert expected in folder.run("validate", code=2).err


WORDS = list(re.finditer(r"[\w.*/-]+|\[[^]]*]|\{[^{}]*}", SPEC))
JUNK = [
    "",
    "0",
    "-1",
    "[]",
    "{}",
    "null",
    "true",
    "x",
    "[x]",
    "{x: y}",
    "base",
    "one",
    "sim",
    "lim",
    "a.b",
    "x@y",
]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from(JUNK)), min_size=1, max_size=3))
def test_any_mangled_spec_compiles_or_is_refused_with_a_place(tmp_path_factory, edits):
    from studyspec.language.load import load
    from studyspec.plan.compile import compile_plan

    text, path = SPEC, tmp_path_factory.getbasetemp() / "mangled.yaml"
    for word, junk in sorted(edits, key=lambda edit: -edit[0].start()):
        text = text[: word.start()] + junk + text[word.end() :]
    path.write_text(text)
    try:
        assert compile_plan(load(path)).steps()
    except InputError as error:
        assert re.match(r".*mangled.yaml:\d+:\d+: error: ", str(error))
