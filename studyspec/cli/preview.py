"""How `plan` prints."""

from studyspec.audit.governance.goals import next_in_words
from studyspec.audit.governance.state import StudyState
from studyspec.cli.terminal import note, print_table
from studyspec.language.folds import FOLDED_SPLITS, folds_of, issue_months
from studyspec.language.study import STOP, Store
from studyspec.months import Months
from studyspec.plan.plan import Plan
from studyspec.plan.settings import TrainSettings
from studyspec.runtime.execution.progress import Progress, duration
from studyspec.runtime.models.modes import expected_mode
from studyspec.workflow.preview import Preview, StepPreview


class Notes(Progress):
    def note(self, message: str) -> None:
        note(message)


def print_preview(preview: Preview) -> None:
    for study in preview.studies:
        plan = study.state.plan
        print(f"Study {plan.study.name}{'' if study is preview.studies[-1] else ', which runs first'}\n")
        _print_stores(plan)
        header = ("step", "when", "status", "windows", "time", "memory", "trains in")
        print_table(header, (_step_row(step, preview.device) for step in study.steps), indent="  ")
        _print_consultations(study.state)
        print()
    for line in preview.notes:
        print(line)
    pending = [step for study in preview.studies for step in study.steps if step.seconds]
    further = preview.possible.seconds - preview.certain.seconds
    print(f"Device: {preview.device}. ", end="")
    if not pending:
        print("Every step is cached.")
        return
    branches = f", and up to {duration(further)} more on branches" if further > 0 else ""
    time, peak = duration(preview.certain.seconds), preview.possible.memory
    print(f"Estimated time: {time}{branches}. Estimated peak memory: {peak / 1e9:.1f} GB.")


def _print_stores(plan: Plan) -> None:
    rows = []
    for name, store in plan.stores.items():
        parts = plan.study.splits.named() if store.observed else [("pretraining", store.train)]
        counts = " / ".join(f"{_split_windows(plan, store, *part):,}" for part in parts)
        members = store.spec.member_names()
        each = (
            ""
            if members and len(members) == 1
            else f" in each of {len(members) if members else 'its'} members"
        )
        use = f"{store.spec.allowed_use}{', synthetic' if store.spec.simulator else ''}"
        rows.append((name, use, " / ".join(f"{split} {months}" for split, months in parts), counts + each))
    print_table(("store", "use", "months", "windows"), rows, indent="  ")
    print()
    if folds := folds_of(plan.study.splits, plan.study.domain, "validation"):
        lines = [(str(fold), ", ".join(map(str, fold.stretches)), str(fold.issued)) for fold in folds]
        print_table(("fold", "fitted on", "issued in"), lines, indent="  ")
        print()


def _split_windows(plan: Plan, store: Store, split: str, months: Months) -> int:
    judged = (issue_months(plan.study.splits, store.domain, one) for one in FOLDED_SPLITS if one == split)
    return next(map(len, judged), store.domain.windows(months))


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
    step, settings = preview.step, preview.step.settings
    if not isinstance(settings, TrainSettings):
        return ""
    split = "holdout" if settings.task == "masked" else settings.protocol.select.split
    selection = {"holdout": "held-out", "train_tail": "train-tail"}.get(split, split)
    about = "" if all(reading.source.spec.member_names() for reading in step.readings) else "about "
    return f"{about}{step.workload.training:,} training, {step.workload.scored:,} {selection}"


def _print_consultations(state: StudyState) -> None:
    rows: list[tuple[str, ...]] = []
    for name, node in state.tree.consultations.items():
        targets: dict[str, list[str]] = {}
        for outcome, target in node.branches.items():
            targets.setdefault(target, []).append(outcome)
        branches = [
            f"{', '.join(outcomes)} → {target}" for target, outcomes in targets.items() if target != STOP
        ]
        branches += [f"{a.outcome} → {a.take} (amended)" for a in state.tree.amendments if a.after == name]
        first, *others = (
            f"{', '.join(candidates)} vs {' and '.join(references)}"
            for references, candidates in node.contests
        )
        kind = "exploratory" if node.exploratory else node.split
        status = state.tree.statuses[name].replace("_", " ")
        rows += [
            (name, kind, status, first, "; ".join([*branches, "otherwise stop" if branches else "stop"]))
        ]
        rows += [("", "", "", pair, "") for pair in others]
    if rows:
        print()
        print_table(("consultation", "look", "status", "compares", "branches"), rows, indent="  ")
        print(f"\n  Looks: {state.history.looks_spent} of {state.plan.study.spec.budget} spent.")
    print(f"  Next: {next_in_words(state.tree, state.history, has_test=state.plan.test is not None)}")
