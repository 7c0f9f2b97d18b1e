"""Finished workspaces to copy, and ways to damage or forge them."""

import json
import shutil
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from studyspec.hashing import digest, file_digest
from support.cli import FROM_FILE, HEADER, ONE_LOOK, Folder
from support.ocean import write_ocean
from support.processes import plain_reports

_STAGES = {
    "trained": ("execute", "--no-consult"),
    "executed": ("execute",),
    "frozen": ("freeze",),
    "tested": ("final-test",),
}


@cache
def _stage(name):
    """Each stage is reached once in a test process, from a copy of the one before."""
    kept, position = TemporaryDirectory(), list(_STAGES).index(name)
    folder = Folder(Path(kept.name))
    if position:
        copy_stage(list(_STAGES)[position - 1], folder)
    else:
        write_ocean(folder.path / "sst.nc")
        folder.write(HEADER, FROM_FILE, ONE_LOOK)
    with plain_reports():
        folder.run(*_STAGES[name])
    return kept


def copy_stage(name, folder):
    """Fill the folder with a tiny study on a synthetic record, taken as far as that stage."""
    shutil.copytree(_stage(name).name, folder.path, dirs_exist_ok=True)
    return folder.path / "workspace"


def faults(folder, *arguments):
    lines = folder.run("verify", *arguments, code=1).out.splitlines()
    return [line.removeprefix("Fault: ") for line in lines if line.startswith("Fault: ")]


def names(found, *words):
    """Whether one fault holds all these words."""
    return any(all(str(word) in fault for word in words) for fault in found)


def artifact(workspace, label, home="artifacts"):
    """The folder of the one artifact whose label starts so."""
    manifests = workspace.glob(f"{home}/*/manifest.json")
    (found,) = (path.parent for path in manifests if json.loads(path.read_bytes())["label"].startswith(label))
    return found


def flip(path, position=None):
    content = bytearray(path.read_bytes())
    content[len(content) // 2 if position is None else position] ^= 1
    path.write_bytes(content)


def read_entries(workspace):
    return [json.loads(line) for line in (workspace / "ledger.jsonl").read_text().splitlines()]


def entry_of(entries, kind):
    return next(entry for entry in entries if entry["kind"] == kind)


def rechain(workspace, entries):
    """Write these entries as a ledger in which each follows the last, and every hash is valid."""
    parents, lines = [], []
    for entry in entries:
        header = {name: entry[name] for name in ("kind", "months", "time")} | {"parents": parents}
        body = {name: value for name, value in entry.items() if name not in (*header, "hash")}
        parents = [digest(header | (body if "content" in body else _hashes(body)))]
        lines.append(header | body | {"hash": parents[0]})
    write_entries(workspace, lines)
    return parents[0]


def write_entries(workspace, entries):
    (workspace / "ledger.jsonl").write_text("".join(json.dumps(entry) + "\n" for entry in entries))


def withheld(entry):
    """What a bundle keeps of another study's entry."""
    header = {name: entry[name] for name in ("kind", "months", "time", "parents", "hash")}
    return header | _hashes({name: value for name, value in entry.items() if name not in header})


def _hashes(body):
    return {"owner": digest(body["study"]), "content": digest(body)}


def as_cloned(workspace):
    """Leave only what git keeps."""
    for name in ("artifacts", "reports", "cache", "scratch"):
        shutil.rmtree(workspace / name, ignore_errors=True)
    (workspace / "results.duckdb").unlink()


def reseal(path, **changes):
    """Change a manifest or a record, and give it a valid hash of its own."""
    fields = json.loads(path.read_bytes()) | changes
    del fields["sha256"]
    path.write_text(json.dumps(fields | {"sha256": digest(fields)}) + "\n")
    return digest(fields)


def reissue(receipt, *files, **changes):
    """Make a receipt vouch for edited files."""
    fields = json.loads(receipt.read_bytes()) | changes
    fields["files"] |= {file.name: file_digest(file) for file in files}
    receipt.write_text(json.dumps(fields))


def edit_database(workspace, statements):
    with duckdb.connect(workspace / "results.duckdb") as connection:
        connection.execute(statements)
