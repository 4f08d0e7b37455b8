"""All that a method, a network or a data source needs: `from learning import Train, Weights`.

Each name is imported on first use, so that commands which train nothing load no PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "DAY_S", "HEADER_BYTES", "HOUR_S", "NUMBER_BYTES", "SCALED_LIMIT", "Activation", "AdamState",
    "Batch", "Broadcast", "Change", "ClassMeans", "Client", "Cnn", "Compute", "Fleet", "Form",
    "Frozen", "Guard", "Holder", "Infer", "InputError", "InputPath", "Ints", "Letter", "Mission",
    "Mlp", "Model", "Network", "Node", "Optimizer", "Output", "Peer", "Plan", "Process", "Reply",
    "Rows", "Satellite", "SettingError", "Settings", "Step", "Summary", "Terms", "Train", "Trained",
    "Training", "Weights", "Window", "adopt", "aggregated", "apply_change", "balanced_accuracy",
    "by_platform", "cross_entropy", "density_model", "distillation", "listed", "lookup", "soften",
    "squared_error", "supervised", "weighted_mean",
]  # fmt: skip

# Searched in this order. Those of the first line need no PyTorch.
_HOMES = (
    "units", "inputs.errors", "inputs.names", "inputs.settings", "settings", "data.dataset",
    "models.networks", "models.convolutional", "weights", "rows", "mission", "interface", "jobs",
    "training.batches", "optimizer", "training.model", "training.optimizers", "losses", "messages",
    "densities.forms", "densities.summaries", "densities.model", "guard", "node", "records",
)  # fmt: skip

if TYPE_CHECKING:
    from learning.data.dataset import SCALED_LIMIT, Holder, Ints
    from learning.densities.forms import Form
    from learning.densities.model import density_model
    from learning.densities.summaries import Summary
    from learning.guard import Guard
    from learning.inputs.errors import InputError, SettingError
    from learning.inputs.names import listed
    from learning.inputs.settings import InputPath, Settings
    from learning.interface import Fleet, Satellite, adopt, by_platform
    from learning.jobs import Compute, Frozen, Infer, Terms, Train, Trained
    from learning.losses import (
        ClassMeans,
        balanced_accuracy,
        cross_entropy,
        distillation,
        lookup,
        soften,
        squared_error,
        supervised,
    )
    from learning.messages import HEADER_BYTES, NUMBER_BYTES, Broadcast
    from learning.mission import Mission
    from learning.models.convolutional import Cnn
    from learning.models.networks import Mlp, Network, Output
    from learning.node import Node
    from learning.optimizer import AdamState, Optimizer
    from learning.plan import Plan
    from learning.records import Client, Letter, Peer, Process, Reply, Step, Window
    from learning.rows import Rows
    from learning.settings import Activation, Training
    from learning.training.batches import Batch
    from learning.training.model import Model
    from learning.training.optimizers import apply_change
    from learning.units import DAY_S, HOUR_S
    from learning.weights import Change, Weights, aggregated, weighted_mean
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        homes = (vars(import_module(f"{__name__}.{home}")) for home in _HOMES)
        return next(home[name] for home in homes if name in home)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
