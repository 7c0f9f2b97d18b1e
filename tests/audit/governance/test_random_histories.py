"""Random edits, looks, crashes, clones and merges, held against a model of the study that the test keeps."""

import json
import random
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from unittest import mock

import pytest

from studyspec.audit.ledger import ledger
from studyspec.runtime.execution import worker
from support.cli import FROM_FILE, HEADER, RUNS
from support.git import clone, pull

CANDIDATES, REFERENCES = ("net", "spare", "lim"), ("wild", "persistence", "zero")


class Crash(BaseException):
    pass


@dataclass(frozen=True)
class Design:
    """`first` leads to `a` if it adopts, and otherwise to `b`."""

    contests: tuple = (("persistence", "net"), ("wild", "spare"), ("zero", "lim"))
    level: float = 0.9
    budget: int = 3
    names: tuple = ("first", "a", "b")
    indexed: bool = False

    @property
    def deciding(self):
        return self.contests, self.level

    def text(self):
        header = HEADER.replace("resamples: 200", f"resamples: 200, level: {self.level}")
        east = ", indices: {east: {lat: [-10, 10], lon: [220, 270]}}" if self.indexed else ""
        nodes = [
            {"reference": reference, "candidates": [candidate]} for reference, candidate in self.contests
        ]
        nodes[0]["branches"] = {"adopted": self.names[1], "otherwise": self.names[2]}
        tree = json.dumps(dict(zip(self.names, nodes, strict=True)))
        rest = f"{FROM_FILE}{RUNS}budget: {self.budget}\nconsultations: {tree}\n"
        return header.replace("horizon: 4", f"horizon: 4{east}") + rest

    def edited(self, chance):
        root, a, b = self.contests
        new = chance.choice([(r, c) for r in REFERENCES for c in CANDIDATES if (r, c) not in self.contests])
        changes = [
            {"contests": (root, b, a)},
            {"contests": chance.choice([(new, a, b), (root, new, b), (root, a, new)])},
            {"level": round(1.4 - self.level, 1)},
            {"budget": self.budget + 1},
            {"names": tuple(chance.sample(["first", "a", "b", "again"], 3))},
            {"indexed": not self.indexed},
        ]
        return replace(self, **chance.choice(changes))


@dataclass
class Author:
    folder: object
    design: Design
    run_as: set = field(default_factory=set)
    """Each design that has been executed to a verdict."""
    verdicts: set = field(default_factory=set)
    reasons: set = field(default_factory=set)
    looks: set = field(default_factory=set)

    def command(self, *arguments):
        self.folder.write(self.design.text())
        outcome = self.folder.run(*arguments, code=None)
        assert outcome.code in (0, 3) or "nothing to amend" in outcome.err, outcome.err
        return outcome.code == 0

    def execute(self):
        real = worker.run_job

        def watched(job):
            if getattr(job.settings, "split", None) == "validation":
                self.assert_counted([model.manifest.identity for model in job.inputs.get("model", ())])
            return real(job)

        with mock.patch.object(worker, "run_job", watched):
            if self.command("execute"):
                self.run_as.add(self.design.deciding)
                self.check_page_one()

    def assert_counted(self, models):
        """At the moment when a run is scored, the ledger on disk has a look that covers it."""
        looked = {look["digest"] for look in self.folder.ledger("look")}
        assert any(
            s["digest"] in looked and set(models) <= set(s["models"]) for s in self.folder.ledger("scoring")
        )

    def check_page_one(self):
        page, query = self.folder.page_one(), "SELECT candidate, reference, outcome FROM decisions"
        verdicts = {tuple(name.partition("@")[0] for name in row.values()) for row in self.folder.sql(query)}
        assert verdicts >= self.verdicts
        self.verdicts = verdicts
        assert all(reason in page for reason in self.reasons)
        assert len(self.run_as) == 1 or self.reasons
        assert int(re.search(r"(\d+) of \d+ budgeted", page)[1]) == len(self.folder.ledger("look"))

    def check_ledger(self):
        looks = {look["hash"] for look in self.folder.ledger("look")}
        assert looks >= self.looks
        self.looks = looks
        self.folder.run("verify")

    def merge(self, other):
        pull(self.folder, other.folder, "--strategy-option=ours")
        for name in ("run_as", "verdicts", "reasons", "looks"):
            getattr(self, name).update(getattr(other, name))


def crash_during_execute(author, chance):
    """Just before or just after some entry is written."""
    real, calls, when, after = ledger.append_line, count(), chance.randrange(4), chance.random() < 0.5

    def append_line(path, line):
        if (due := next(calls) == when) and not after:
            raise Crash
        real(path, line)
        if due:
            raise Crash

    with mock.patch.object(ledger, "append_line", append_line), suppress(Crash):
        author.execute()


def random_history(study, seed, steps, new_folder):
    chance, authors = random.Random(seed), [Author(study, Design())]
    crash_during_execute(authors[0], chance)
    for step in range(steps):
        author = chance.choice(authors)
        action = chance.choice(["edit", "edit", "amend", "amend", "crash", "execute", "share", "share"])
        print(step, authors.index(author), action, author.design)
        if action in ("edit", "amend", "crash"):
            author.design = author.design.edited(chance)
        if action in ("amend", "crash") and author.command("amend", "--reason", f"Reason {step}."):
            author.reasons.add(f"Reason {step}.")
        if action == "share" and len(authors) == 1:
            authors.append(Author(clone(study, new_folder()), author.design))
            authors[1].merge(author)
        elif action == "share":
            author.merge(next(other for other in authors if other is not author))
        crash_during_execute(author, chance) if action == "crash" else author.execute()
        if action != "edit":
            author.check_ledger()
    return authors


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (0, 2, 3))])
def test_no_verdict_changes_unannounced_no_look_is_lost_and_verify_passes(study, tmp_path_factory, seed):
    authors = random_history(study, seed, 10, lambda: tmp_path_factory.mktemp("clone"))
    assert any(author.verdicts for author in authors)
