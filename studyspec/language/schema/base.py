"""The base model and the scalar types that every section shares."""

import re
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
)

from studyspec.months import Months


class Section(BaseModel):
    """An immutable mapping that refuses unknown keys."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        serialize_by_alias=True,
        defer_build=True,
    )

    def given(self) -> dict[str, Any]:
        """The fields that the author wrote, which are the ones that `like` and overrides pass on."""
        return {name: getattr(self, name) for name in self.model_fields_set}


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {str(value).lower()}")
    return value


def _months(value: Any) -> Months:
    return value if isinstance(value, Months) else Months.parse(str(value))


def _name(text: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,63}", text):
        raise ValueError(f"{text!r} is not a name: use up to 64 letters, digits, '_' and '-'")
    return text


def _ascending(pair: tuple[Any, Any]) -> tuple[Any, Any]:
    if pair[0] >= pair[1]:
        raise ValueError("the first number must be below the second")
    return pair


def _distinct(items: tuple[Any, ...]) -> tuple[Any, ...]:
    repeated = [item for item in items if items.count(item) > 1]
    if repeated:
        raise ValueError(f"{repeated[0]!r} is listed twice")
    return items


Ascending = AfterValidator(_ascending)
Distinct = AfterValidator(_distinct)
Sorted = AfterValidator(lambda items: tuple(sorted(items)))
_Numeric = BeforeValidator(_not_boolean)

Number = Annotated[float, _Numeric]
Positive = Annotated[float, Field(gt=0), _Numeric]
NonNegative = Annotated[float, Field(ge=0), _Numeric]
Integer = Annotated[int, _Numeric]
Count = Annotated[int, Field(ge=1), _Numeric]
Seed = Annotated[int, Field(ge=0, lt=2**32), _Numeric]
Name = Annotated[str, AfterValidator(_name)]
Names = Annotated[tuple[str, ...], Field(max_length=200), Distinct]
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
MonthRange = Annotated[
    Months, PlainValidator(_months, json_schema_input_type=str), PlainSerializer(str, return_type=str)
]


def word_or_other(value: Any) -> str:
    return "<word>" if isinstance(value, str) and not value.isdigit() else "<other>"


def one_or_several(value: Any) -> Any:
    return value if isinstance(value, list | tuple | dict) else [value]
