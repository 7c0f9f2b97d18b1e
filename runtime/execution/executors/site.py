"""The site file: what a cluster's jobs ask for. None of it is part of a study, or of a step's key."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, ValidationError, model_validator
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from studyspec.errors import InputError
from studyspec.language.problems import suggest
from studyspec.language.schema.base import Count, Integer, NonNegative, Positive, Section

Line = Annotated[str, Field(pattern=r"^[^\x00-\x1f]+$")]
OptionName = Annotated[str, Field(pattern=r"^[a-z][a-z-]*$")]

# Picking jobs up, requeueing them and finding their logs depend on these.
_RESERVED = {"array", "clusters", "error", "job-name", "no-requeue", "output", "signal", "wait", "wrap"}
_EARLY_SECONDS = 60  # Slurm may send its warning this much before it is due


class Site(Section):
    partition: Line | None = None
    account: Line | None = None
    qos: Line | None = None
    constraint: Line | None = None
    gpus: Annotated[Integer, Field(ge=0)] = 0
    gpu_type: Line | None = None
    cpus: Count = 1
    memory_gb: Positive | None = None
    minutes: Count = 60
    warning_seconds: Count = 90
    jobs: Count = 32
    poll_seconds: Positive = 15
    local_seconds: NonNegative = 5
    setup: tuple[str, ...] = ()
    sbatch: dict[OptionName, bool | Line] = {}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.minutes * 60 <= self.warning_seconds + _EARLY_SECONDS:
            raise ValueError(
                "`minutes` must exceed `warning_seconds` by over a minute, to leave time to work"
            )
        if self.gpu_type and not self.gpus:
            raise ValueError("`gpu_type` needs `gpus: 1`")
        if taken := sorted(_RESERVED.intersection(self.sbatch)):
            raise ValueError(f"`sbatch` cannot set `{taken[0]}`, which studyspec relies on. Remove it")
        return self

    def parameters(self) -> dict[str, Any]:
        """As submitit names them."""
        gres = ":".join(filter(None, ["gpu", self.gpu_type, str(self.gpus)]))
        extra = {name: value for name, value in self.sbatch.items() if value is not False}
        return self.model_dump(include={"partition", "account", "qos", "constraint"}) | {
            "gres": gres if self.gpus else None,
            "cpus_per_task": self.cpus,
            "mem": f"{max(1, round(self.memory_gb * 1024))}M" if self.memory_gb else None,
            "time": self.minutes,
            "setup": [f"export OMP_NUM_THREADS={self.cpus}", *self.setup],
            "additional_parameters": {"requeue": True, "signal": f"B:USR2@{self.warning_seconds}", **extra},
        }


def read_site(path: Path) -> Site:
    try:
        return Site.model_validate(YAML(typ="safe", pure=True).load(path) or {})
    except OSError as error:
        raise InputError(f"Cannot read the site file {path}: {error.strerror}.") from None
    except ValidationError as failure:
        raise InputError("\n".join(f"{path}: {_explain(error)}" for error in failure.errors())) from None
    except (YAMLError, ValueError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None


def _explain(error: ErrorDetails) -> str:
    key = ".".join(map(str, error["loc"][:2]))
    if error["type"] == "extra_forbidden":
        return f"unknown key `{key}`. {suggest(key, Site.model_fields)}"
    if error["type"] == "model_type":
        return "a site file is a mapping, such as {partition: gpu, gpus: 1}."
    cause = error["msg"].removeprefix("Value error, ")
    return f"`{key}` cannot be {error['input']!r}. {cause}." if key else f"{cause}."
