import json

import pytest

from studyspec import validate
from studyspec.language.load import load, resolve
from studyspec.language.problems import SpecError
from support.cli import FROM_FILE, HEADER, ONE_LOOK


def runs(folder, name="study.yaml"):
    return {run.name: run for run in load(folder.path / name).runs}


def test_it_is_yaml_1_2(folder):
    folder.write(
        HEADER, FROM_FILE, "candidates:\n  on: {model: small, lr: 1e-4, steps: 010}\n  no: {like: on}\n"
    )
    run = runs(folder)["no"]
    assert (run.spec.lr.fresh, run.spec.steps) == (0.0001, 10)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(folder, encoding):
    text = (HEADER + FROM_FILE).replace("better?", "better in Niño?").replace("\n", "\r\n")
    (folder.path / "study.yaml").write_bytes(text.encode(encoding))
    assert load(folder.path / "study.yaml").spec.title == "Is the network better in Niño?"


def test_a_run_overrides_its_protocol_and_like_copies_the_override(folder):
    folder.write(
        HEADER,
        FROM_FILE,
        "candidates:\n  a: {model: small, protocol: quick, steps: 9}\n",
        "  b: {like: a, seeds: [1, 2]}\n  c: {like: b, from: a@last, seed: 5}\n",
    )
    found = runs(folder)
    assert [(r.spec.steps, r.spec.loss.field, r.seeds) for r in found.values()] == [
        (9, 1, (0,)),
        (9, 1, (1, 2)),
        (9, 1, (5,)),
    ]
    assert (found["c"].parent, found["c"].parent_selector) == (found["a"], "last")


def test_after_inherits_everything_but_the_start(folder):
    rungs = (
        "rungs:\n  a: {model: small, inputs: [sst], steps: 7, head: zero_output}\n  b: {after: a, lr: 0.5}\n"
    )
    folder.write(HEADER, FROM_FILE, rungs)
    b = runs(folder)["b"]
    assert (b.spec.steps, b.spec.lr.reused, b.spec.head, b.parent.name) == (7, 0.5, "keep", "a")


class TestUses:
    @pytest.fixture(autouse=True)
    def _upstream(self, folder):
        folder.write(HEADER, FROM_FILE, ONE_LOOK, "budget: 5\n", name="tiny.yaml")

    def later(self, folder, text, uses="tiny"):
        folder.write(f"studyspec: 1\nstudy: later\nuses: [{uses}]\n", text)
        return load(folder.path / "study.yaml")

    def test_definitions_are_inherited_but_not_consultations_or_budget(self, folder):
        study = self.later(folder, "candidates:\n  more: {like: net, steps: 9}\n")
        assert (str(study.splits.train), study.bootstrap.resamples) == ("1991-01..2005-12", 200)
        assert (study.consultations, study.spec.budget, study.waits_for) == ({}, 2, ())

    def test_baselines_are_inherited_unless_the_study_names_its_own(self, folder):
        assert self.later(folder, "").baselines == ("persistence", "zero", "lim")
        folder.edit("[persistence, zero, lim]", "[zero]", name="tiny.yaml")
        assert self.later(folder, "").baselines == ("zero",)
        assert self.later(folder, "baselines: [lim]\n").baselines == ("lim",)

    def test_a_decision_stands_in_until_it_is_known(self, folder):
        study = self.later(folder, "consultations:\n  c: {reference: tiny.adopted, candidates: [lim]}\n")
        decided = resolve(study.scope, {"tiny": "persistence"})
        references = [s.consultations["c"].comparisons[0].references[0].name for s in (study, decided)]
        assert references == ["net", "persistence"]
        assert study.waits_for == decided.waits_for == ("tiny",)

    def test_an_ambiguous_name_must_be_qualified(self, folder):
        folder.write(HEADER.replace("study: tiny", "study: other"), FROM_FILE, name="other.yaml")
        text = "target: tiny.sst\ncandidates:\n  a: {model: %s}\n"
        assert self.later(folder, text % "other.small", "tiny, other").runs[0].model.width == 16
        with pytest.raises(SpecError, match=r"`tiny\.small`, `other\.small`"):
            self.later(folder, text % "small", "tiny, other")

    def test_a_lineage_that_trained_on_the_validation_months_is_refused(self, folder):
        text = "splits: {train: 1985..2001, validation: 2002..2005}\ncandidates:\n  a: {from: net}\n"
        with pytest.raises(SpecError, match=r"`tiny\.net` trained on 2002-01..2005-12"):
            self.later(folder, text)

    def test_a_cycle_is_refused(self, folder):
        folder.edit("budget: 5", "uses: [study.yaml]", name="tiny.yaml")
        with pytest.raises(SpecError, match="uses itself"):
            self.later(folder, "")


def test_findings_name_an_overlap_in_the_lineage_and_a_missing_twin(folder):
    folder.write(
        HEADER,
        FROM_FILE,
        "  heat: {like: sst, quantity: heat}\ntarget: sst\n",
        "rungs:\n  m: {task: masked, model: small, pool: [sst], masks: [month]}\n",
        "candidates:\n  a: {from: m, inputs: [sst, heat], reinitialize: [first_convolution]}\n",
        "consultations:\n  c: {reference: lim, candidates: [a]}\n",
    )
    assert [finding.rule for finding in validate(folder.path / "study.yaml")] == [
        "no_twin",
        "lineage_overlap",
    ]


def test_the_schema_describes_the_keys_as_they_are_written(folder):
    schema = json.loads(folder.run("schema").out)
    assert schema["required"] == ["studyspec", "study"]
    assert "from" in schema["$defs"]["RunSpec"]["properties"]
