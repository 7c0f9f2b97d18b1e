"""Which files are whose, in an ensemble."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path

from studyspec.errors import InputError
from studyspec.language.schema.stores import MAX_MEMBERS
from studyspec.language.source import Source
from studyspec.runtime.sources.locate import file_stamp, listing
from studyspec.runtime.sources.opening import is_table, opened


def member_files(source: Source) -> dict[str, list[str]]:
    """Each member's files. Shared ones go by their `source_id`, and series without one by their names."""
    files = listing(source)
    shared = files.pop("", [])
    models = by_model(shared)
    for file in models.pop("", []):
        if not source.spec.series:
            raise InputError(f"{file} has no `source_id`. Write `members` as a mapping of names to paths.")
        models.setdefault(stem(file), []).append(file)
    files |= {
        name: models[name] for name in source.spec.member_names() or models if name in models.keys() - files
    }
    if absent := [name for name in source.spec.member_names() or () if name not in files]:
        raise InputError(
            f"Store {source.name}: no file has the source_id {absent[0]}; {label(shared)} has "
            f"{', '.join(sorted(models))}. Add its files, or remove the member."
        )
    check_count(source, files)
    return files


def check_count(source: Source, members: Collection[str]) -> None:
    if len(members) > MAX_MEMBERS:
        raise InputError(
            f"Store {source.name} has {len(members)} members, and {MAX_MEMBERS} is the most. "
            "Give it fewer files, or name the members to keep in a `members` mapping."
        )


def by_model(files: Sequence[str]) -> dict[str, list[str]]:
    """Files by their `source_id`, which is "" where they have none. Several variants get a name each."""
    runs = {file: _run(file, file_stamp(file)) for file in files}
    variants: dict[str, set[str]] = defaultdict(set)
    models = defaultdict(list)
    for model, variant in runs.values():
        variants[model] |= {variant} - {""}
    for file, (model, variant) in runs.items():
        models[f"{model}_{variant}" if model and variant and len(variants[model]) > 1 else model].append(file)
    return dict(models)


@lru_cache(maxsize=100_000)
def _run(file: str, stamp: object) -> tuple[str, str]:
    if is_table(file):
        return "", ""
    with opened(file) as dataset:
        model = dataset.attrs.get("source_id") or dataset.attrs.get("model_id") or ""
        return str(model).strip(), str(dataset.attrs.get("variant_label", "")).strip()


def stem(file: str) -> str:
    return Path(file.removesuffix(".gz")).stem


def label(files: Sequence[str]) -> str:
    """A short name for several files."""
    return files[0] if len(files) == 1 else f"The series {files[0]} … {Path(files[-1]).name}"
