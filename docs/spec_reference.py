"""Prints spec-reference.md from the JSON Schema. `make docs` runs it."""

import json

from studyspec.language.schema.models import ModelBase
from studyspec.language.schema.spec import Spec

SCHEMA = Spec.model_json_schema()
TYPES = {"string": "text", "integer": "whole number", "number": "number", "boolean": "true or false"}
SCHEMA["$defs"]["Model"] = ModelBase.model_json_schema()
BASES = ("Model", "Protocol", "RunSpec")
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


def row(key, field, required, found):
    value = field.get("default")
    stated = value not in (None, [], {}) and not (isinstance(value, dict) and len(value) > 2)
    default = "required" if required else f"`{json.dumps(value)}`".replace('"', "") * stated
    return f"| `{key}` | {kind(field, found)} | {default} | {field.get('description', '')} |"


def section(name, model, found, shown):
    """Keys that another section already lists are not repeated."""
    own = model["properties"]
    bases = [base for base in BASES if base in shown and shown[base].items() <= own.items()]
    base = max(bases, key=lambda base: len(shown[base]), default=None)
    rows = ["| Key | Type | Default | Meaning |", "|---|---|---|---|"] + [
        row(key, field, key in model.get("required", ()), found)
        for key, field in own.items()
        if key not in shown.get(base, ())
    ]
    shown[name] = own
    also = base and f"Has every key of [{base}](#{base.lower()})."
    return "\n\n".join(filter(None, [f"## {name}", model.get("description"), also, "\n".join(rows)]))


def reference():
    found, shown = [], {}
    sections = [section("Top level", SCHEMA, found, shown)]
    found.insert(found.index("RungSpec"), found.pop(found.index("RunSpec")))
    found.insert(found.index("EarthformerSpec"), "Model")
    for name in found:
        sections.append(section(name, SCHEMA["$defs"][name], found, shown))
    return INTRODUCTION + "\n" + "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
