"""Content addresses.

A step's *identity* hashes what was declared: its settings, its inputs' identities and the values that it
reads. Its *key* adds the versions of the logic. An upgrade therefore changes keys and no identity, and the
ledger pins each identity that a finished consultation rests on to the key that it had.
"""

from collections.abc import Callable, Mapping

from studyspec.hashing import Json, digest
from studyspec.plan.steps import Reading, Step

SEALED = "sealed"


class Keys:
    """Until `test_open`, test months are not even hashed."""

    def __init__(
        self, fingerprint: Callable[[Reading], str], pins: Mapping[str, Json], test_open: bool = False
    ):
        self._fingerprint, self._pins, self._test_open = fingerprint, pins, test_open
        self._data: dict[Step, str | None] = {}
        self._identities: dict[Step, str] = {}
        self._keys: dict[Step, str] = {}

    def data(self, step: Step) -> str | None:
        """The hash of what the step takes from outside the plan: source values, code or forecasts."""
        if step not in self._data:
            self._data[step] = self._hash_outside(step)
        return self._data[step]

    def identity(self, step: Step) -> str:
        if step not in self._identities:
            settings = step.settings.model_dump(mode="json", exclude_defaults=True)
            inputs = _each_input(step, self.identity)
            self._identities[step] = digest([step.kind, settings, inputs, self.data(step)])
        return self._identities[step]

    def key(self, step: Step) -> str:
        if pin := self.pin(step):
            return str(pin["key"])
        if step not in self._keys:
            self._keys[step] = digest(
                [self.identity(step), step.settings.version, _each_input(step, self.key)]
            )
        return self._keys[step]

    def pin(self, step: Step) -> Json | None:
        return self._pins.get(self.identity(step))

    def _hash_outside(self, step: Step) -> str | None:
        if step.reading:
            sealed = step.reading.part == "test" and not self._test_open
            return SEALED if sealed else self._fingerprint(step.reading)
        return step.imported_hash()


def _each_input(step: Step, address: Callable[[Step], str]) -> dict[str, list[str]]:
    return {role: [address(need) for need in needs] for role, needs in step.inputs.items()}
