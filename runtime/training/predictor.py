"""A network that takes and gives packed values."""

import torch
from torch import Tensor

from studyspec.audit.artifacts import Artifact
from studyspec.errors import InputError
from studyspec.plan.settings import TrainSettings
from studyspec.runtime.models.network import Geometry, build_network
from studyspec.runtime.stores.packing import Packing
from studyspec.runtime.training.checkpoints import read_checkpoint
from studyspec.runtime.training.determinism import Stream, derive_seed
from studyspec.runtime.training.precision import forward_pass, precision_on


class Predictor:
    def __init__(self, settings: TrainSettings, packing: Packing, inputs: int) -> None:
        domain, device = settings.domain, packing.channel.device
        months_out = domain.horizon if settings.task == "forecast" else domain.context
        channels = inputs * packing.channels, packing.channels
        torch.manual_seed(derive_seed(settings.seed, Stream.INITIAL_VALUES))
        self.network = build_network(
            settings.model, Geometry(domain.context, months_out, *domain.grid, *channels)
        )
        self.network.to(device)
        self.packing, self.precision = packing, precision_on(device, settings.protocol.precision)
        self.zeroed = torch.tensor([[side in settings.zero_inputs] for side in range(inputs)], device=device)

    @classmethod
    def trained(cls, run: Artifact, packing: Packing, inputs: int) -> "Predictor":
        """A finished forecast run at its selected checkpoint, to be given `inputs` stores."""
        settings = TrainSettings.model_validate(run.settings)
        if settings.task != "forecast":
            raise InputError("A masked run cannot forecast. Name a run that was trained to forecast.")
        if run.summary["inputs"] != inputs:
            raise InputError(f"The run takes {run.summary['inputs']} inputs, and is given {inputs}.")
        predictor = cls(settings, packing, inputs)
        predictor.network.load_state_dict(read_checkpoint(run, "best"))
        return predictor

    def __call__(self, values: Tensor) -> Tensor:
        """(window, month, input, value) to (window, month, value). Whatever is scored runs in float32."""
        dense = self.packing.spread(values.masked_fill(self.zeroed, 0))
        with forward_pass(self.precision if self.network.training else "float32", values.device):
            output = self.network(dense)
        return self.packing.gather(output).to(values.dtype)
