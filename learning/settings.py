"""The `platforms` and `training` blocks of a scenario."""

import sys
from typing import Annotated, Literal

from pydantic import Field

from learning.inputs.settings import InputPath, Settings
from learning.units import HOUR_S

MAX_WEIGHTS = 50_000_000
"""Of one network."""

Activation = Literal["relu", "leaky_relu", "sigmoid", "tanh"]
"""The name of a hidden layer's activation."""
Precision = Literal["float32", "bfloat16"]
OptimizerName = Literal["adam", "sgd"]
CodecName = Literal["none", "float16", "int8", "top_k"]


class Platform(Settings):
    """A kind of satellite: its network and its computer."""

    convolutions: tuple[Annotated[int, Field(ge=1, le=1024)], ...] = Field((), max_length=16)
    """Planes of each convolutional stage before the hidden layers, for signals and images."""
    kernel: int = Field(5, ge=1, le=255)
    """A convolution's length along a signal, or its side in an image."""
    pooling: int = Field(2, ge=1, le=64)
    """Length or side of the max pooling after each convolution. With 1 there is none."""
    global_pooling: bool = False
    """Whether the hidden layers get only the mean of each of the last planes."""
    hidden: tuple[Annotated[int, Field(ge=1, le=8192)], ...] = Field((256, 128), max_length=16)
    """Widths of the hidden layers. The last is the feature width. `[]` gives a linear model."""
    adapter: bool = True
    """Whether a linear layer of the feature width stands before the classifier."""
    dropout: float = Field(0, ge=0, le=0.95)
    """Share of each hidden layer's outputs that is dropped in training."""
    activation: Activation = "relu"
    """The hidden layers' activation."""
    file: InputPath | None = None
    """A Python file whose `network(inputs, classes)` replaces the layers above. It is run."""
    initial_weights: InputPath | None = None
    """A safetensors file with which the network is launched, such as a model that a run saved."""
    frozen: tuple[str, ...] = ()
    """Layers that neither train nor travel, such as `conv0`, `hidden0` or `classifier`."""
    compute_gflops: float | None = Field(None, gt=0)
    """Sustained rate of the on-board computer. Without it, computing takes no time."""


class Training(Settings):
    """How every method trains, and when the relay stops waiting."""

    rounds: Annotated[int, Field(ge=1, le=1_000_000)] | Literal["unlimited"] = 30
    """Rounds in total, over all phases. With `unlimited`, they go on until `duration_h`."""
    period_h: float | None = Field(None, ge=0.001)
    """A round starts at most this often. Without it, as soon as the last has ended."""
    clients_per_round: int | None = Field(None, ge=1)
    """Clients chosen for a round, or all of them. For asynchronous methods, arrivals a round."""
    epochs: int = Field(2, ge=1, le=10_000)
    """Passes over its rows in each of a client's jobs."""
    batch_size: int = Field(64, ge=1, le=65_536)
    """Rows in a training step."""
    class_balance: float = Field(0, ge=0, le=1)
    """A class is drawn in proportion to its rows to the power of 1 minus this: at 1, all alike."""
    optimizer: OptimizerName = "adam"
    """The clients' optimiser."""
    learning_rate: float = Field(0.001, gt=0)
    """The clients' learning rate. The default suits Adam; SGD usually needs 0.01 to 0.1."""
    relay_optimizer: OptimizerName = "adam"
    """The relay's optimiser, in methods that train there."""
    relay_learning_rate: float = Field(0.001, gt=0)
    """The relay's learning rate."""
    momentum: float = Field(0, ge=0, lt=1)
    """SGD's momentum. Adam has its own, 0.9."""
    weight_decay: float = Field(0, ge=0)
    """Each weight times this is added to its gradient, in either optimiser."""
    aggregation: Literal["mean", "median", "trimmed_mean"] = "mean"
    """How uploads are averaged. The last two go weight by weight, and ignore row counts."""
    trim_fraction: float = Field(0.2, gt=0, lt=0.5)
    """Share of the uploads, rounded up, that `trimmed_mean` drops at each end. One always stays."""
    selection: Literal["fair", "random", "soonest"] = "fair"
    """`soonest` takes the earliest contacts; `fair` does so among those with the fewest turns."""
    quorum: int | None = Field(None, ge=1)
    """Replies after which the relay stops waiting. Without it, the relay waits for all."""
    deadline_s: float | None = Field(None, gt=0)
    """Time after which the relay stops waiting for the replies to one exchange."""
    precision: Precision = "float32"
    """Type of the matrix products in training. Weights and optimisers stay in float32."""
    codec: CodecName = "none"
    """Lossy coding of the values in messages. `top_k` thins uploaded weights and changes."""
    download_codec: CodecName | None = None
    """Another codec for messages from the relay."""
    top_k_fraction: float = Field(0.1, gt=0, le=1)
    """Share of a change's entries that `top_k` sends."""

    @property
    def most_rounds(self) -> int:
        """`rounds` as a number, which for `unlimited` no run reaches."""
        return sys.maxsize if self.rounds == "unlimited" else self.rounds

    @property
    def planned_rounds(self) -> int:
        """What a schedule, such as a falling rate, spans: `rounds`, or 30 if they are unlimited."""
        return 30 if self.rounds == "unlimited" else self.rounds

    @property
    def patience_s(self) -> float | None:
        """How long an outage may hold up a wait for all clients. None sets no limit."""
        return self.deadline_s or (HOUR_S if self.quorum else None)
