"""Content addresses.

A step's *identity* hashes what was declared: its settings, its inputs' identities and the values that it
reads. Its *key* adds the versions of the logic. An upgrade therefore changes keys and no identity.
"""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field

from studyspec.errors import InputError
from studyspec.hashing import digest, file_digest
from studyspec.language.plugins import Plugin
from studyspec.plan.settings import OutsideSettings, Settings
from studyspec.plan.steps import Permit, Reading, Step

SEALED = "sealed"
IMPLIED_INPUTS = ("train_wavelets", "validation_wavelets")
"""They follow from a step's settings and its other inputs, so no address holds them."""

Addresses = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class BoundStep:
    """A step with its addresses worked out."""

    step: Step
    key: str
    identity: str
    data: str | None
    inputs: Addresses
    """The keys of its inputs."""
    permit: Permit = field(default_factory=Permit)


def identity_of(settings: Settings, inputs: Addresses, data: str | None) -> str:
    return digest(
        [settings.kind, settings.model_dump(mode="json", exclude_defaults=True), _stated(inputs), data]
    )


def key_of(identity: str, version: int | str, inputs: Addresses) -> str:
    return digest([identity, version, _stated(inputs)])


class Keys:
    """`fingerprint` hashes a reading's values, and `code` a plugged-in model's source."""

    def __init__(
        self,
        fingerprint: Callable[[Reading], str],
        code: Callable[[Plugin], str] = lambda plugin: digest(plugin.sources),
    ) -> None:
        self._fingerprint, self._code = fingerprint, code
        self._data: dict[Step, str | None] = {}
        self._identities: dict[Step, str] = {}
        self._keys: dict[Step, str] = {}
        self._pins: Mapping[str, str] = {}

    def pinned(self, pins: Mapping[str, str]) -> "Keys":
        """These addresses, except that some identities keep the keys that they once had."""
        keys = copy(self)
        keys._keys, keys._pins = {}, pins
        return keys

    def data(self, step: Step) -> str | None:
        """The hash of what the step takes from outside the plan: source values, code or forecasts."""
        if step not in self._data:
            self._data[step] = self._hash_outside(step)
        return self._data[step]

    def identity(self, step: Step) -> str:
        if step not in self._identities:
            self._identities[step] = identity_of(step.settings, _each(step, self.identity), self.data(step))
        return self._identities[step]

    def key(self, step: Step) -> str:
        if step not in self._keys:
            identity = self.identity(step)
            self._keys[step] = self._pins.get(identity) or key_of(
                identity, step.settings.version, _each(step, self.key)
            )
        return self._keys[step]

    def bind(self, step: Step) -> BoundStep:
        return BoundStep(step, self.key(step), self.identity(step), self.data(step), _each(step, self.key))

    def _hash_outside(self, step: Step) -> str | None:
        if step.reading:
            return self._fingerprint(step.reading)
        if step.file and isinstance(step.settings, OutsideSettings):
            if not step.file.is_file():
                raise InputError(f"There is no file {step.file}, which is needed to {step.label}.")
            return file_digest(step.file)
        return self._code(step.plugin) if step.plugin else None


def _each(step: Step, address: Callable[[Step], str]) -> Addresses:
    return {role: [address(need) for need in needs] for role, needs in step.inputs.items()}


def _stated(inputs: Addresses) -> Addresses:
    return {role: addresses for role, addresses in inputs.items() if role not in IMPLIED_INPUTS}
