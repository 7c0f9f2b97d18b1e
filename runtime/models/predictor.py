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
from studyspec.runtime.models.network import Geometry, build_network
from studyspec.runtime.models.plugins import refuse_mixing
from studyspec.runtime.models.precision import forward_pass, precision_on
from studyspec.runtime.representations.base import Representation


class Predictor:
    def __init__(self, settings: TrainSettings, representation: Representation, inputs: int) -> None:
        domain, device = settings.domain, representation.channel.device
        months_out = domain.horizon if settings.task == "forecast" else domain.context
        channels = inputs * representation.channels, representation.channels
        torch.manual_seed(derive_seed(settings.seed, RandomStream.INITIAL_VALUES))
        self.model = settings.model
        self.geometry = Geometry(domain.context, months_out, *domain.grid, *channels)
        self.network = build_network(self.model, self.geometry)
        self.network.to(device)
        self.representation = representation
        self.precision = precision_on(device, settings.protocol.precision)
        self.zeroed = torch.tensor([[side in settings.zero_inputs] for side in range(inputs)], device=device)

    @classmethod
    def trained(cls, run: Artifact, representation: Representation, inputs: int) -> "Predictor":
        """A finished forecast run at its selected checkpoint, to be given `inputs` stores."""
        settings = run.settings(TrainSettings)
        if settings.task != "forecast":
            raise InputError("A masked run cannot forecast. Name a run that was trained to forecast.")
        if (taken := run.summary(TrainSummary).inputs) != inputs:
            raise InputError(f"The run takes {taken} inputs, and is given {inputs}.")
        predictor = cls(settings, representation, inputs)
        predictor.network.load_state_dict(read_checkpoint(run, "best"))
        predictor.check_independence()
        return predictor

    def check_independence(self) -> None:
        if isinstance(self.model, PluginSpec):
            for size in sorted({4, self.representation.scoring_batch}):
                refuse_mixing(self.network, self.geometry, self.model, self.zeroed.device, size)

    def __call__(self, values: Tensor) -> Tensor:
        """(window, month, input, value) to (window, month, value). Whatever is scored runs in float32."""
        dense = self.representation.spread(values.masked_fill(self.zeroed, 0))
        with forward_pass(self.precision if self.network.training else "float32", values.device):
            output = self.network(dense)
        return self.representation.gather(output).to(values.dtype)
