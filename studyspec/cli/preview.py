"""How `plan` prints."""

from studyspec.cli.terminal import duration, print_table
from studyspec.language.study import STOP
from studyspec.plan import cost
from studyspec.plan.plan import Plan
from studyspec.plan.settings import TrainSettings
from studyspec.runtime.execution.preview import Preview, StepPreview, StudyPreview
from studyspec.runtime.training.modes import expected_mode


def print_preview(preview: Preview) -> None:
    for study in preview.studies:
        plan = study.plan
        print(f"Study {plan.study.name}{'' if study is preview.studies[-1] else ', which runs first'}\n")
        _print_stores(plan)
        header = ("step", "when", "status", "windows", "time", "memory", "trains in")
        print_table(header, (_step_row(step, preview.device) for step in study.steps), indent="  ")
        _print_consultations(study)
        print()
    print(*preview.notes, sep="\n", end="\n" * bool(preview.notes))
    pending = [step for study in preview.studies for step in study.steps if step.seconds]
    certain = sum(step.seconds for step in pending if not step.condition)
    further = sum(step.seconds for step in pending) - certain
    print(f"Device: {preview.device}. ", end="")
    if not pending:
        print("Every step is cached.")
        return
    branches = f", and up to {duration(further)} more on branches" * bool(further)
    peak = max(step.memory for step in pending)
    time = duration(certain + cost.OVERHEAD)
    print(f"Estimated time: {time}{branches}. Estimated peak memory: {peak / 1e9:.1f} GB.")


def _print_stores(plan: Plan) -> None:
    rows = []
    for name, store in plan.stores.items():
        splits = [(split, months) for split, months in plan.study.splits if months]
        parts = splits if store.observed else [("pretraining", store.train)]
        counts = " / ".join(f"{store.domain.windows(months):,}" for _, months in parts)
        members = store.spec.member_names()
        each = (
            ""
            if members and len(members) == 1
            else f" in each of {len(members) if members else 'its'} members"
        )
        use = f"{store.spec.allowed_use}{', synthetic' * bool(store.spec.simulator)}"
        rows.append((name, use, " / ".join(f"{split} {months}" for split, months in parts), counts + each))
    print_table(("store", "use", "months", "windows"), rows, indent="  ")
    print()


def _step_row(preview: StepPreview, device: str) -> tuple[str, ...]:
    spent = (duration(preview.seconds), f"{preview.memory / 1e9:.1f} GB") if preview.seconds else ("", "")
    step = preview.step
    mode = (
        expected_mode(step.settings, device)
        if preview.seconds and isinstance(step.settings, TrainSettings)
        else ""
    )
    return step.label, preview.condition or "always", preview.status, _windows(preview), *spent, mode


def _windows(preview: StepPreview) -> str:
    if preview.step.kind != "train":
        return ""
    count = cost.windows(preview.step)
    about = "about " * any(not reading.source.spec.member_names() for reading in preview.step.readings)
    return f"{about}{count.train:,} training, {count.selection:,} {count.selection_name}"


def _print_consultations(study: StudyPreview) -> None:
    rows: list[tuple[str, ...]] = []
    for name, planned in study.plan.consultations.items():
        targets: dict[str, list[str]] = {}
        for outcome, target in planned.declared.branches.items():
            targets.setdefault(target, []).append(outcome)
        branches = [
            f"{', '.join(outcomes)} → {target}" for target, outcomes in targets.items() if target != STOP
        ]
        branches += [
            f"{a.outcome} → {a.take} (amended)" for a in study.plan.study.spec.amendments if a.after == name
        ]
        pairs = [
            f"{', '.join(c.name for c in p.candidates)} vs {p.reference.name}" for p in planned.comparisons
        ]
        kind = "exploratory" if planned.declared.spec.exploratory else planned.split
        status = study.statuses[name].replace("_", " ")
        rows += [
            (name, kind, status, pairs[0], "; ".join([*branches, "otherwise stop" if branches else "stop"]))
        ]
        rows += [("", "", "", pair, "") for pair in pairs[1:]]
    if rows:
        print()
        print_table(("consultation", "look", "status", "compares", "branches"), rows, indent="  ")
        print(f"\n  Looks: {study.looks_spent} of {study.plan.study.spec.budget} spent.")
