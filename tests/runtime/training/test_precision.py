import pytest
import torch
from safetensors.torch import load_file

from studyspec.months import Months
from studyspec.runtime.execution.executors import choice
from studyspec.runtime.models import predictor
from studyspec.runtime.models.precision import precision_on
from studyspec.runtime.training.loss import Objective
from support import odd_networks
from support.cli import HEADER, ONE_LOOK, SIMULATED
from support.steps import Steps

DECLARED = ("auto", "float32", "tf32", "bf16")


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    steps = Steps(tmp_path_factory.mktemp("precision"))
    store = steps.simulated_store(Months.parse("1990-01..1991-02"), None, members=["a", "b"])
    return lambda **settings: steps.train([store], holdout=("b",), select={"split": "holdout"}, **settings)


def tf32():
    return torch.backends.cuda.matmul.allow_tf32, torch.backends.cudnn.allow_tf32


@pytest.mark.parametrize(
    ("capability", "used"), [((9, 0), ["tf32", "float32", "tf32", "bf16"]), ((7, 5), ["float32"] * 4)]
)
def test_a_gpu_gets_what_it_has_hardware_for(monkeypatch, capability, used):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    assert [precision_on(torch.device("cuda"), declared) for declared in DECLARED] == used


def test_a_cpu_trains_in_float32_whatever_is_declared_and_says_so(train):
    default, declared = train(), train(precision="bf16")
    assert default.manifest.files == declared.manifest.files
    assert default.manifest.summary.precision == declared.manifest.summary.precision == "float32"


@pytest.mark.parametrize(
    ("precision", "dtype", "rounds"), [("tf32", torch.float32, True), ("bf16", torch.bfloat16, False)]
)
def test_only_the_networks_training_passes_are_reduced(train, monkeypatch, precision, dtype, rounds):
    seen, objective, before = set(), Objective.__call__, tf32()

    class Watched(odd_networks.Plain):
        def forward(self, x):
            y = super().forward(x)
            seen.add(("training" if self.training else "scoring", y.dtype, *tf32()))
            if self.training:
                y.register_hook(lambda gradient: seen.add(("backward", gradient.dtype, *tf32())))
            return y

    def watched_loss(self, errors):
        seen.add(("loss", errors.field.dtype, *tf32()))
        return objective(self, errors)

    odd_networks.use_network(monkeypatch, Watched)
    monkeypatch.setattr(Objective, "__call__", watched_loss)
    monkeypatch.setattr(predictor, "precision_on", lambda device, declared: declared)
    run = train(precision=precision)
    assert seen == {(part, dtype, rounds, rounds) for part in ("training", "backward")} | {
        (part, torch.float32, False, False) for part in ("scoring", "loss")
    }
    saved = [load_file(run.path(name)) for name in run.manifest.files if name.endswith(".safetensors")]
    assert {tensor.dtype for state in saved for tensor in state.values()} == {torch.float32}
    assert (run.manifest.summary.precision, tf32()) == (precision, before)


@pytest.mark.parametrize(
    ("device", "declared", "shown"),
    [
        ("cpu", "bf16", "float32, eager"),
        ("cuda", "auto", "tf32, captured"),
        ("cuda", "bf16", "bf16, captured"),
    ],
)
def test_plan_shows_how_a_run_will_train(folder, monkeypatch, device, declared, shown):
    monkeypatch.setattr(choice, "choose_device", lambda wanted: wanted)
    folder.write(HEADER, SIMULATED, ONE_LOOK)
    folder.edit("steps: 6", f"steps: 6, precision: {declared}")
    out = folder.run("plan", "study.yaml", "--device", device).out
    assert out.count(shown) == 1
    assert f"Device: {device}." in out
