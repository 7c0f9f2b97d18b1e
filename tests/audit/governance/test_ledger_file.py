import hashlib
import json

import pytest

from studyspec import StudyError
from studyspec.audit.ledger.events import Sealed
from studyspec.audit.ledger.ledger import Ledger


def seal(path, study, year):
    return Ledger.read(path).append(Sealed(study=study, months=f"{year}..{year}"), path)


def sha256(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


@pytest.fixture
def path(tmp_path):
    for year in (2001, 2002, 2003):
        seal(tmp_path / "ledger.jsonl", "a", year)
    return tmp_path / "ledger.jsonl"


def test_the_chain_can_be_checked_with_the_standard_library_alone(path):
    parents = []
    for entry in map(json.loads, path.read_text().splitlines()):
        claimed = entry.pop("hash")
        header = {name: entry.pop(name) for name in ("kind", "months", "time", "parents")}
        assert header["parents"] == parents
        assert claimed == sha256(header | {"owner": sha256("a"), "content": sha256(entry)})
        parents = [claimed]
    assert [Ledger.read(path).head] == parents


def test_a_crash_at_any_byte_of_an_append_loses_no_earlier_entry(path):
    whole = path.read_bytes()
    start = whole.rindex(b"\n", 0, -1) + 1
    for cut in range(start, len(whole) + 1, 7):
        path.write_bytes(whole[:cut])
        seal(path, "b", 2004)
        kept = 2 + (cut >= len(whole) - 1)
        assert [entry.study for entry in Ledger.read(path).entries] == ["a"] * kept + ["b"]


@pytest.mark.parametrize("resave", [lambda text: text.replace(b"\n", b"\r\n"), bytes.rstrip])
def test_git_or_an_editor_may_change_the_line_ends(path, resave):
    path.write_bytes(resave(path.read_bytes()))
    seal(path, "b", 2004)
    assert len(Ledger.read(path).entries) == 4


def test_an_edit_is_named_by_line(path):
    path.write_text(path.read_text().replace("2002-12", "2002-11"))
    with pytest.raises(StudyError, match=r"ledger.jsonl:2: this ledger line was edited"):
        Ledger.read(path)


def test_two_clones_agree_on_the_order_and_the_next_entry_joins_their_heads(path):
    other = path.with_name("other.jsonl")
    other.write_bytes(path.read_bytes())
    heads = {seal(path, "ours", 2005).head, seal(other, "theirs", 2006).head}
    ours, theirs = path.read_text(), other.read_text()
    path.write_text(ours + theirs)
    other.write_text(theirs + ours)
    assert Ledger.read(path).entries == Ledger.read(other).entries
    assert set(seal(path, "both", 2007).entries[-1].parents) == heads
