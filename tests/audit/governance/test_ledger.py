import hashlib
import json

import pytest

from studyspec import StudyError
from studyspec.audit.ledger.ledger import Ledger


@pytest.fixture
def path(tmp_path):
    ledger = Ledger(tmp_path / "ledger.jsonl")
    for year in (2001, 2002, 2003):
        ledger.append("sealed", "a", months=f"{year}-01..{year}-12")
    return ledger.path


def test_the_chain_can_be_checked_with_the_standard_library_alone(path):
    previous = "0" * 64
    for entry in map(json.loads, path.read_text().splitlines()):
        claimed = entry.pop("hash")
        assert entry["previous"] == previous
        previous = hashlib.sha256(
            json.dumps(entry, sort_keys=True, separators=(",", ":")).encode()
        ).hexdigest()
        assert claimed == previous
    assert Ledger(path).head == previous


def test_a_crash_at_any_byte_of_an_append_loses_no_earlier_entry(path):
    whole = path.read_bytes()
    start = whole.rindex(b"\n", 0, -1) + 1
    for cut in range(start, len(whole) + 1, 7):
        path.write_bytes(whole[:cut])
        Ledger(path).append("sealed", "b", months="2004-01..2004-12")
        assert [entry.study for entry in Ledger(path).entries] == ["a"] * (2 + (cut >= len(whole) - 1)) + [
            "b"
        ]


@pytest.mark.parametrize("resave", [lambda text: text.replace(b"\n", b"\r\n"), bytes.rstrip])
def test_git_or_an_editor_may_change_the_line_ends(path, resave):
    path.write_bytes(resave(path.read_bytes()))
    Ledger(path).append("sealed", "b", months="2004-01..2004-12")
    assert len(Ledger(path).entries) == 4


def test_an_edit_is_named_by_line(path):
    path.write_text(path.read_text().replace("2002-12", "2002-11"))
    with pytest.raises(StudyError, match=r"ledger.jsonl:2: this ledger line was edited"):
        Ledger(path)
