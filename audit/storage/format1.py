"""Reading format 1: its ledger entries and study records, as the JSON that they would be today.

Manifests need no translation. Stored entries are never rewritten, since hashes and reports name them.
"""

import re
from collections.abc import Callable

from studyspec.hashing import Json, digest
from studyspec.language.schema.domain import Domain
from studyspec.months import Months
from studyspec.plan.declaration import Declaration
from studyspec.plan.keys import identity_of
from studyspec.plan.plan import PlannedComparison
from studyspec.plan.settings import FitSettings, PartSettings, Settings

GITIGNORE = ("# Commit the ledger alone.\n", "*\n", "!.gitignore\n", "!workspace.json\n", "!ledger.jsonl\n")

_BASELINES = ("persistence", "zero", "lim")
_REASONS = {
    "its interval excludes zero, and no guard failed": "better",
    "short of the minimum effect": "too_small",
    ", although ": "guard_in_doubt",
    "better than its twin": "twin_not_beaten",
    "but the guard": "guard_undefined",
    "includes zero": "includes_zero",
    "or its interval is undefined": "undefined",
    "The guard": "guard_failed",
    "is worse by": "worse",
}


def is_intact(entry: Json) -> bool:
    return bool(entry["hash"] == digest({name: value for name, value in entry.items() if name != "hash"}))


class LedgerReader:
    """Entries refer to earlier ones, so give it all of them in order. Each kind has a method of its name."""

    def __init__(self) -> None:
        self._earlier: list[Json] = []

    def event(self, entry: Json) -> Json:
        parents = [entry["previous"]] if entry["previous"].strip("0") else []
        common = {name: entry[name] for name in ("kind", "study", "time", "hash")} | {"parents": parents}
        if "declaration" in entry and _digest(entry["declaration"]) != entry["digest"]:
            raise ValueError("its declaration does not match its digest")
        event: Json = common | {"format": 1} | getattr(self, f"_{entry['kind']}")(entry)
        self._earlier.append(entry)
        return event

    def _sealed(self, entry: Json) -> Json:
        return {"months": entry["months"]}

    def _read(self, entry: Json) -> Json:
        return {"months": entry["months"], "purpose": entry["purpose"], "models": entry.get("models", ())}

    def _renamed(self, entry: Json) -> Json:
        return {"same_as": entry["same_as"]}

    def _declared(self, entry: Json) -> Json:
        node = _node(entry)
        budget = entry["budget"] if node["binding"] else None
        trained = entry["already_trained"]
        return {"kind": "registered", "consultations": [node], "budget": budget, "already_trained": trained}

    def _amended(self, entry: Json) -> Json:
        event = {name: entry[name] for name in ("scope", "reason", "changes", "budget") if name in entry}
        if entry["scope"] == "declaration":
            return event | {"consultations": [_node(entry)], "removed": [entry["replaces"]]}
        if entry["scope"] == "branch":
            node = _node(self._find("declared", entry["after"]))
            ended = self._find("concluded", entry["after"])
            return event | {
                "consultations": [node | {"branches": node["branches"] | {ended["outcome"]: entry["take"]}}]
            }
        return event | {"permits": entry.get("digest")}

    def _look(self, entry: Json) -> Json:
        return self._about(entry) | {"counted": entry["counted"]}

    def _scoring(self, entry: Json) -> Json:
        return self._about(entry) | {"parts": entry["steps"], "models": [*entry["models"], *_BASELINES]}

    def _concluded(self, entry: Json) -> Json:
        return self._tested(entry) | {"outcome": entry["outcome"], "post_hoc_then": self._post_hoc(entry)}

    def _frozen(self, entry: Json) -> Json:
        return {
            "digest": entry["digest"],
            "declaration": _declaration(entry["declaration"]),
            "pins": entry["pins"],
        }

    def _test_read(self, entry: Json) -> Json:
        return self._about(entry) | {"second": entry["second"]}

    def _test_values(self, entry: Json) -> Json:
        return self._about(entry) | {"parts": ()}

    def _tested(self, entry: Json) -> Json:
        """Runs could be renamed between a declaration and its result, which uses the later names."""
        declared, runs = self._declaration_of(entry), entry["runs"]
        later = {tuple(run["models"]): name for name, run in runs.items() if run["role"] != "built_in"}
        moved = {
            n: run["models"]
            for n, run in declared["runs"].items()
            if runs.get(n, {}).get("models") != run["models"]
        }
        names = {name: later.get(tuple(moved.get(name, ())), name) for name in declared["runs"]}
        pins = {pin["key"]: pin for pin in entry["pins"].values()}
        judgement = entry["judgement"]
        return self._about(entry) | {
            "declaration": _declaration(_with_names(declared, names)) | {"steps": {}},
            "method": 1,
            "judgement": judgement | {"rulings": list(map(_ruling, judgement["rulings"]))},
            "evaluations": {
                name: [[pins[key]] for key in keys] for name, keys in entry["evaluations"].items()
            },
            "checkpoints": entry["checkpoints"],
            "pins": entry["pins"],
        }

    def _post_hoc(self, closing: Json) -> list[str]:
        """By the rule of its time: trained runs that had been scored or run on these months."""
        declared = self._find("declared", closing["digest"])
        if declared["declaration"]["split"] != "validation":
            return []
        months = _months(declared["declaration"])
        earlier = self._earlier[: self._earlier.index(declared)]
        uses = [e for e in earlier if e.get("models") and months.overlap(_months(e))]
        ended = [
            e
            for e in earlier
            if e["kind"] == "concluded" and any(e["digest"] == u.get("digest") for u in uses)
        ]
        seen = {model for entry in uses for model in entry["models"]}
        seen |= {sha256 for entry in ended for hashes in entry["checkpoints"].values() for sha256 in hashes}
        return [
            name
            for name, run in closing["runs"].items()
            if run["role"] != "built_in"
            and not seen.isdisjoint([*run["models"], *closing["checkpoints"][name]])
        ]

    def _about(self, entry: Json) -> Json:
        declared = self._declaration_of(entry)
        observed = declared["split"] != "holdout" and not declared["simulated"]
        return {"digest": entry["digest"], "months": declared["months"] if observed else None}

    def _declaration_of(self, entry: Json) -> Json:
        return dict(
            self._find("frozen" if entry["kind"].startswith("test") else "declared", entry["digest"])[
                "declaration"
            ]
        )

    def _find(self, kind: str, wanted: str) -> Json:
        for entry in self._earlier:
            if (entry["kind"], entry.get("digest")) == (kind, wanted):
                return entry
        raise ValueError(f"no `{kind}` entry with its digest comes before it")


def study_record(record: Json, pin: Callable[[str], Json | None]) -> Json:
    """`pin` gives the pin of a key, or None if its artifact has been deleted."""

    def pins(keys: dict[str, str]) -> Json:
        return {name: found for name, key in keys.items() if (found := pin(key))}

    def run(old: Json) -> Json:
        built = [found for key in old["artifacts"] if (found := pin(key))]
        models = [{"replicate": at, "pin": found} for at, found in enumerate(built)]
        kept = {name: old[name] for name in old if name not in ("settings", "artifacts")}
        imported = bool(old["settings"].get("weights_sha256"))
        return kept | {"task": old["settings"].get("task"), "imported": imported, "models": models}

    def score(old: Json) -> Json:
        name, _, number = old["run"].partition("#")
        where = {"split": old["split"], "store": old["store"], "pins": [pin(old["artifact"])]}
        return {"run": name, "replicate": int(number or 1) - 1} | where

    nodes = record["consultations"]
    led_to = {a["take"] for a in record["amendments"]} | {
        t for c in nodes.values() for t in c["branches"].values()
    }
    return {name: value for name, value in record.items() if name not in ("closed", "adopted")} | {
        "stores": {
            name: old | {"artifacts": pins(old["artifacts"])} for name, old in record["stores"].items()
        },
        "runs": {name: run(old) for name, old in record["runs"].items()},
        "scores": [score(old) for old in record["scores"] if pin(old["artifact"])],
        "diagnostics": pins(record["diagnostics"]),
        "steps": pins(record["steps"]),
        "power": pins({name: old["power"] for name, old in nodes.items() if old["power"]}),
        "consultations": {
            name: {key: old[key] for key in old if key not in ("status", "power")}
            | {"root": name not in led_to, "branches": _branches(old)}
            | {"contests": [[[reference], candidates] for reference, candidates in old["contests"]]}
            for name, old in nodes.items()
        },
    }


def _branches(holder: Json) -> Json:
    return dict(holder["branches"], ruled_out=holder["branches"].get("unresolved", "stop"))


def _months(holder: Json) -> Months:
    return Months.parse(holder["months"])


def _node(entry: Json) -> Json:
    """Its branches name their targets, which had not been declared yet, and nothing says if it is a root."""
    declared = entry["declaration"]
    return {
        "name": entry["consultation"],
        "digest": entry["digest"],
        "declaration": _declaration(declared),
        "branches": _branches(declared),
        "root": None,
        "binding": declared["split"] == "validation",
    }


def _declaration(old: Json) -> Json:
    part = "train" if old["split"] == "holdout" else old["split"]
    parts = {_identity(label, old) for label, step in old["steps"].items() if step.get("part") == part}
    runs = {name: {"role": run["role"], "models": run["models"]} for name, run in old["runs"].items()}
    return {name: old[name] for name in old if name != "branches"} | {"runs": runs, "parts": sorted(parts)}


def _identity(label: str, declaration: Json) -> str:
    """Of a store's fit or part, from what the declaration spells out of it."""
    step: Json = dict(declaration["steps"][label], grid=Domain.model_validate(declaration["domain"]).space())
    data, inputs = step.pop("data"), {"match": step.pop("match")} if "match" in step else {}
    kind: type[Settings] = PartSettings if "part" in step else FitSettings
    inputs |= {"fit": [f"fit {label.split()[1]}"]} if "part" in step else {}
    identities = {role: [_identity(need, declaration) for need in needs] for role, needs in inputs.items()}
    return identity_of(kind.model_validate(step), identities, data)


def _with_names(declaration: Json, names: dict[str, str]) -> Json:
    comparisons = [
        old
        | {
            "reference": names[old["reference"]],
            "candidates": [names[name] for name in old["candidates"]],
            "twins": {names[name]: [names[twin] for twin in twins] for name, twins in old["twins"].items()},
        }
        for old in declaration["comparisons"]
    ]
    runs, checkpoints = (
        {names[n]: value for n, value in declaration[key].items()} for key in ("runs", "checkpoints")
    )
    return declaration | {"comparisons": comparisons, "runs": runs, "checkpoints": checkpoints}


def _ruling(old: Json) -> Json:
    guard = re.search(r"[Tt]he guard (\w+)", old["reason"])
    reason = next(code for phrase, code in _REASONS.items() if phrase in old["reason"])
    return old | {"reason": reason, "guard": guard and guard[1]}


def _digest(declaration: Json) -> str:
    """The hash that identified a declaration: without names, but with its branches and all its indices."""
    today = Declaration.model_validate(_declaration(declaration))
    order = [comparison.name for comparison in today.comparisons]

    def nameless(comparison: PlannedComparison) -> Json:
        rule = comparison.model_dump(mode="json", include={"thresholds", "when"}, exclude_defaults=True)
        if comparison.when and comparison.when.comparison:
            rule["when"]["comparison"] = order.index(comparison.when.comparison)
        rule.get("thresholds", {}).get("guards", []).sort(key=lambda guard: guard["metric"])
        groups = [comparison.reference], comparison.candidates, sum(comparison.twins.values(), ())
        return rule | {
            "runs": [sorted(declaration["runs"][n]["evaluations"] for n in names) for names in groups]
        }

    branches = declaration["branches"]
    targets = ["stop", *dict.fromkeys(target for _, target in sorted(branches.items()) if target != "stop")]
    plain = {"split", "months", "simulated", "domain", "bootstrap", "exploratory", "rehearsal", "expectation"}
    return digest(
        today.model_dump(mode="json", include=plain, exclude_defaults=True)
        | {
            "comparisons": list(map(nameless, today.comparisons)),
            "diagnostics": sorted(today.diagnostics),
            "branches": {outcome: targets.index(target) for outcome, target in branches.items()},
            "checkpoints": sorted(today.checkpoints.values()),
        }
    )
