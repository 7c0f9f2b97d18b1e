"""A network that takes and gives packed values."""

import torch
from torch import Tensor

from studyspec.audit.storage.artifacts import Artifact
from studyspec.errors import InputError
from studyspec.language.schema.models import PluginSpec
from studyspec.plan.settings import TrainSettings
from studyspec.plan.summaries import TrainSummary
from studyspec.runtime.models.checkpoints import read_checkpoint
from studyspec.runtime.models.determinism import RandomStream, derive_seed
from studyspec.runtime.models.earthformer.model import Earthformer
from studyspec.runtime.models.network import build_network
from studyspec.runtime.models.plugged_network import check_independence, given_to, output_of
from studyspec.runtime.models.plugins import blaming
from studyspec.runtime.models.precision import forward_pass, precision_on
from studyspec.runtime.representations.codec import Codec
from studyspec.runtime.representations.device import sliding
from studyspec.runtime.stores.series import Inputs


class Predictor:
    def __init__(self, settings: TrainSettings, codec: Codec) -> None:
        domain, self.device = settings.domain, codec.seen.channel.device
        torch.manual_seed(derive_seed(settings.seed, RandomStream.INITIAL_VALUES))
        self.model, self.codec = settings.model, codec
        self.geometry = codec.geometry(domain.horizon if settings.task == "forecast" else domain.context)
        self.network = build_network(self.model, self.geometry)
        self.network.to(self.device)
        self.precision = precision_on(self.device, settings.protocol.precision)
        self._advice = given_to(self.model, self.geometry)

    @classmethod
    def trained(cls, run: Artifact, inputs: Inputs, device: str) -> "Predictor":
        """A finished forecast run at its selected checkpoint, to be given the stores of these inputs."""
        summary = run.summary(TrainSummary)
        settings = run.settings(TrainSettings).with_option(summary.chosen)
        if settings.task != "forecast":
            raise InputError("A masked run cannot forecast. Name a run that was trained to forecast.")
        if not settings.pooled and summary.inputs != len(inputs["fit"]):
            raise InputError(f"The run takes {summary.inputs} inputs, and is given {len(inputs['fit'])}.")
        predictor = cls(settings, Codec.of(settings, inputs, device))
        predictor.network.load_state_dict(read_checkpoint(run, "best"))
        predictor.check_independence()
        return predictor

    def check_independence(self) -> None:
        if isinstance(self.model, PluginSpec):
            for size in sorted({4, self.codec.seen.scoring_batch}):
                check_independence(self.network, self.geometry, self.model, self.device, size)

    def __call__(self, values: Tensor, month: Tensor) -> Tensor:
        """(window, month, side, value) to (window, month, value). Whatever is scored runs in float32."""
        # A user's network may write to its input, which here could be a view of the stored months.
        dense = self.codec.seen.spread(values.clone() if isinstance(self.model, PluginSpec) else values)
        precision = self.precision if self.network.training else "float32"
        with forward_pass(precision, self.device), blaming(self.model, self._advice):
            output = output_of(self.network, dense, month, self.geometry)
        return self.codec.predicted.gather(output).to(values.dtype)

    def along(self, values: Tensor, month: Tensor) -> Tensor:
        """The forecast from every context in these consecutive (month, side, value)."""
        if self.network.training:
            self.network.eval()
        context, size = self.geometry.context, self.codec.seen.scoring_batch
        if not isinstance(self.network, Earthformer):
            contexts, months = torch.split(sliding(values, context), size), torch.split(month, size)
            return torch.cat(list(map(self, contexts, months)))
        with forward_pass("float32", self.device):
            (features,) = self.network.each_month(self.codec.seen.spread(values[None]))
            outputs = map(self.network.across_months, torch.split(sliding(features, context), size))
            return torch.cat(list(map(self.codec.predicted.gather, outputs)))
