"""`vary`: the options of a sweep, and the settings that each gives."""

import json
from collections.abc import Mapping, Sequence
from itertools import product
from typing import TypeVar

from pydantic import JsonValue

from studyspec.hashing import Json
from studyspec.language.schema.base import Section
from studyspec.language.schema.runs import Protocol

_FIXED = ("select", "precision")
_OF_THE_DATA = ("type", "representation", "predicts", "library")

S = TypeVar("S", bound=Section)


def options(vary: Mapping[str, Sequence[JsonValue]]) -> list[Json]:
    """Every combination. Without a sweep, one that changes nothing."""
    keys = sorted(vary)
    return [dict(zip(keys, values, strict=True)) for values in product(*(vary[key] for key in keys))]


def of_protocol(option: Json) -> Json:
    return {key: value for key, value in option.items() if key in Protocol.model_fields}


def of_model(option: Json) -> Json:
    """`model.NAME` tells a model's setting from a protocol's of the same name."""
    return {
        key.removeprefix("model."): value for key, value in option.items() if key not in Protocol.model_fields
    }


def can_vary(key: str) -> bool:
    return key not in _FIXED and key.removeprefix("model.") not in _OF_THE_DATA


def changed(section: S, changes: Json) -> S:
    return section.model_validate(section.model_dump() | changes) if changes else section


def in_words(option: Json) -> str:
    return ", ".join(f"{key} {json.dumps(value)}".replace('"', "") for key, value in option.items())
