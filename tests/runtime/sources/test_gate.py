"""The gate decodes a source once, however large it is and whether or not its gaps are filled."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

from studyspec.audit.storage.workspace import Workspace
from studyspec.language.schema.domain import Grid
from studyspec.months import Months
from studyspec.plan.steps import Permit, Reading
from studyspec.runtime.gate import DataGate
from studyspec.runtime.sources import kept, read
from support.layouts import clean, load, record, source

MONTHS = Months.parse("2001..2003")


@pytest.mark.parametrize("memory", [1, 10**8], ids=["on disk", "in memory"])
def test_a_source_is_decoded_once(tmp_path, monkeypatch, memory):
    monkeypatch.setattr(kept, "_MEMORY_BYTES", memory)
    data, workspace = record(MONTHS), Workspace(tmp_path / "workspace")
    data.sst[5, 8:11, 50:53] = np.nan
    settings = clean(data, tmp_path) | {"missing_tolerance": 0.1}
    filled, reading = (
        load(tmp_path, MONTHS, **settings),
        Reading(source(tmp_path, **settings), Grid(), "train", MONTHS),
    )
    workspace.mark_format()
    gate = DataGate(workspace)
    with mock.patch.object(read, "read", wraps=read.read) as reads:
        fingerprint = gate.fingerprint(reading, Permit())
        ((_, whole),) = gate.fields(reading, Permit(), fingerprint)
        ((_, with_gaps),) = gate.fields(replace(reading, keeps_gaps=True), Permit(), fingerprint)
    assert reads.call_count == 1
    np.testing.assert_array_equal(whole, filled.values)
    assert np.isnan(with_gaps[5]).sum() > np.isnan(whole[5]).sum() == np.isnan(with_gaps[4]).sum()
