"""Prints spec-reference.md from the JSON Schema. `make docs` runs it."""

import json

from studyspec.language.schema.spec import Spec

SCHEMA = Spec.model_json_schema()
TYPES = {"string": "text", "integer": "whole number", "number": "number", "boolean": "true or false"}
INTRODUCTION = """\
# Spec reference

Every key, generated from the schema. [language.md](language.md) explains how they combine, and
`studyspec schema` prints the JSON Schema for an editor.
"""


def kind(field, found):
    """A field's type in words. Sections that it mentions are added to `found`."""
    if "$ref" in field:
        name = field["$ref"].rpartition("/")[2]
        if "properties" not in SCHEMA["$defs"][name]:
            return "anything"
        found += [name] * (name not in found)
        return f"[{name}](#{name.lower()})"
    if options := field.get("anyOf") or field.get("oneOf"):
        return " or ".join(kind(option, found) for option in options if option.get("type") != "null")
    if "enum" in field or "const" in field:
        return ", ".join(f"`{value}`" for value in field.get("enum") or [field["const"]])
    if "prefixItems" in field:
        return f"pair of {kind(field['prefixItems'][0], found)}s"
    if field["type"] == "array":
        return f"list of {kind(field['items'], found)}"
    if field["type"] == "object":
        return f"mapping to {kind(field['additionalProperties'], found)}"
    return TYPES[field["type"]]


def default(field, required):
    value = field.get("default")
    if required or value in (None, [], {}):
        return "required" * required
    if isinstance(value, dict):
        return "its defaults" if len(value) > 2 else f"`{json.dumps(value)}`".replace('"', "")
    return f"`{json.dumps(value)}`".replace('"', "")


def section(name, model, found, shown):
    """Keys that an earlier section already lists are not repeated."""
    base = next(
        (b for b in ("RunSpec", "Protocol") if b in shown and shown[b] < model["properties"].keys()), None
    )
    lines = [
        f"## {name}",
        *filter(None, [model.get("description"), base and f"Also every key of [{base}](#{base.lower()})."]),
    ]
    rows = ["| Key | Type | Default | Meaning |", "|---|---|---|---|"]
    for key, field in model["properties"].items():
        if not base or key not in shown[base]:
            required = key in model.get("required", ())
            cells = kind(field, found), default(field, required), field.get("description", "")
            rows.append(f"| `{key}` | {' | '.join(cells)} |")
    shown[name] = set(model["properties"])
    return "\n\n".join([*lines, "\n".join(rows)])


def reference():
    found, shown = [], {}
    sections = [section("Top level", SCHEMA, found, shown)]
    found.insert(found.index("RungSpec"), found.pop(found.index("RunSpec")))
    for name in found:
        sections.append(section(name, SCHEMA["$defs"][name], found, shown))
    return INTRODUCTION + "\n" + "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
