"""From plain data to a `Spec`. A faulty value is reported and dropped, so that later checks still run."""

import re
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from studyspec.language.document import Document
from studyspec.language.problems import KeyPath, Problems, suggest
from studyspec.language.schema.spec import Spec

NOT_IN_A_RULE = "Case studies and the test split are reported, never part of a rule."

_MARKER = re.compile(r"<\w+>|\[key]")  # what pydantic adds to a location
_STAND_INS = {"studyspec": 1, "study": "unnamed"}
_EXPECTED = {
    "dict_type": "a mapping, such as {key: value}",
    "model_type": "a mapping, such as {key: value}",
    "tuple_type": "a list, such as [a, b]",
    "string_type": "text",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "int_from_float": "a whole number",
    "float_parsing": "a number",
    "float_type": "a number",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
}


def read_spec(document: Document, problems: Problems) -> Spec:
    data = document.data
    for key in [key for key in Spec.model_fields if key in data and data[key] is None]:
        del data[key]  # a heading with nothing under it yet
    first_pass = True
    while True:
        try:
            return Spec.model_validate(data)
        except ValidationError as failure:
            errors = failure.errors()
        if first_pass:
            _report(document, errors, problems)
        for path in [_written(data, error["loc"]) for error in errors]:
            _drop(document, path)
        data.update(_STAND_INS | data)
        first_pass = False


def _report(document: Document, errors: list[ErrorDetails], problems: Problems) -> None:
    explained = [(error, *_explain(document, error)) for error in errors]
    misspelt = {(error["loc"][:-1], fix) for error, _, fix in explained}
    for error, cause, fix in explained:
        *parent, key = error["loc"]
        if error["type"] == "missing" and (tuple(parent), f"Did you mean `{key}`?") in misspelt:
            continue
        if error["type"] == "too_short" and any(e["loc"][:-1] == error["loc"] for e in errors):
            continue
        on_key = error["type"] in ("extra_forbidden", "missing") or key == "[key]"
        problems.add(document.at(*_written(document.data, error["loc"])), cause, fix, on_key=on_key)


def _explain(document: Document, error: ErrorDetails) -> tuple[str, str]:
    kind, value = error["type"], error["input"]
    names = [part for part in error["loc"] if isinstance(part, str) and not _MARKER.fullmatch(part)]
    key = names[-1] if names else ""
    if kind == "extra_forbidden":
        fix = "Use `like`." if key == "<<" else suggest(key, _keys_at(error["loc"][:-1]))
        return f"unknown key `{key}`", fix
    if kind == "missing":
        too_few = isinstance(error["loc"][-1], int)
        return (f"`{key}` needs two values", "Add one.") if too_few else (f"`{key}` is missing", "Add it.")
    if kind == "literal_error":
        options = re.findall(r"'([^']+)'", error["ctx"]["expected"]) or [error["ctx"]["expected"]]
        cases = document.data.get("case_studies")
        ruled_out = key == "split" and str(value) in ["test", *(cases if isinstance(cases, dict) else ())]
        fix = f"{NOT_IN_A_RULE} " * ruled_out + suggest(str(value), options)
        return f"`{_short(value)}` is not allowed here", fix
    if kind == "value_error":
        return str(error["ctx"]["error"]), f"Correct `{key}`."
    if kind == "too_long":
        return f"`{key}` has too many entries", f"Give at most {error['ctx']['max_length']}."
    if kind in _EXPECTED:
        return f"`{key}` cannot be {_describe(value)}", f"Write {_EXPECTED[kind]}."
    return f"`{key}` cannot be {_describe(value)}", re.sub(r"^\w+ should", "It should", error["msg"]) + "."


def _describe(value: Any) -> str:
    if isinstance(value, dict | list):
        return "this mapping" if isinstance(value, dict) else "this list"
    return "empty" if value in (None, "") else f"`{_short(value)}`"


def _short(value: Any) -> str:
    return str(value)[:60]


def _keys_at(location: KeyPath) -> list[str]:
    """The keys of the model that an error's location leads to."""
    model: type[BaseModel] = Spec
    for part in location:
        if part in model.model_fields:
            model = _model_in(model.model_fields[str(part)].annotation) or model
    return [field.alias or name for name, field in model.model_fields.items()]


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)


def _written(data: Any, location: tuple[Any, ...]) -> KeyPath:
    """The part of an error's location that is in the file, without pydantic's own markers."""
    path = []
    for part in location:
        if (isinstance(data, dict) and part in data) or (isinstance(data, list) and part in range(len(data))):
            path.append(part)
            data = data[part]
    return tuple(path)


def _drop(document: Document, path: KeyPath) -> None:
    while path and isinstance(path[-1], int):  # removing one item would renumber the rest
        path = path[:-1]
    if path and _written(document.data, path) == path:
        parent = document.data
        for part in path[:-1]:
            parent = parent[part]
        del parent[path[-1]]
        document.damaged.add(path)
