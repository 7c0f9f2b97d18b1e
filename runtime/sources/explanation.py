"""What `inspect` prints."""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple


class Explanation(NamedTuple):
    facts: dict[str, str]
    warnings: tuple[str, ...]
    entry: str


def entry(section: str, name: str, settings: Mapping[str, object]) -> str:
    """The YAML to paste into a spec. A setting of None is left for the user to choose."""
    lines = (f"    {key}: {'# choose' if value is None else _yaml(value)}" for key, value in settings.items())
    return "\n".join([f"{section}:", f"  {_yaml(name)}:", *lines])


def _yaml(value: object) -> str:
    """JSON is YAML; plain words need no quotes."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_yaml(key)}: {_yaml(item)}" for key, item in value.items()) + "}"
    plain = isinstance(value, str) and re.fullmatch(r"[A-Za-z/][\w./*-]*|[\d-]+\.\.[\d-]+", value)
    if plain and str(value).lower() not in ("true", "false", "null"):
        return str(value)
    return f"{value:g}" if isinstance(value, float) else json.dumps(value, ensure_ascii=False)
