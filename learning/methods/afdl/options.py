"""The options of AFDL, of its ablations and of its control."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from learning import Activation, Network, Settings


class ReferenceUse(Settings):
    """What AFDL shares with its control: the networks, the reference rows and the relay's time."""

    activation: Activation | None = None
    """Replaces the activation of every platform's layers, for this method alone."""
    held_out_every: int = Field(5, ge=2, le=1_000_000_000)
    """One in so many reference rows of each class is kept for validation."""
    relay_steps: int = Field(300, ge=1, le=1_000_000)
    """The relay's training steps in each round of phase 1."""
    phase1_share: float = Field(0.5, gt=0, le=1)
    """Share of the rounds after which phase 1, and the relay's training, end at the latest."""

    def network(self, given: Network) -> Network:
        """What the method runs in place of the network that a platform gives."""
        return given.variant(activation=self.activation) if self.activation else given

    def phase1_rounds(self, rounds: int) -> int:
        return max(1, round(self.phase1_share * rounds))


class Options(ReferenceUse):
    """The loss weights are the paper's Table 3, and the targets its section 4.1.2."""

    aligns_features: ClassVar[bool] = True

    feature_weight: float = Field(0.3, ge=0)
    """Weight of the feature alignment loss in phase 1."""
    phase2_feature_weight: float = Field(0.3, ge=0)
    """Weight of the feature alignment loss in phase 2."""
    distillation_weight: float = Field(0.5, ge=0)
    """Weight of the distillation loss."""
    temperature: float = Field(2, gt=0)
    """Softens both sides of the distillation loss."""
    server_target: float = Field(0.85, ge=0, le=1)
    """Balanced validation accuracy that the relay must have for phase 1 to end early."""
    seen_target: float = Field(0.95, ge=0, le=1)
    """Validation accuracy on its own classes that each client needs for a phase to end early."""
    unseen_target: float = Field(0.9, ge=0, le=1)
    """Mean validation accuracy on unseen classes at which phase 2 ends early."""
    alpha_start: Annotated[float, Field(ge=0, le=1)] | Literal["unseen_share"] = 0.2
    """First weight of the unseen classes' loss, or a client's unseen share of the faults."""
    alpha_step: float = Field(0.1, ge=0)
    """The step size of equation 15."""
    alpha_min: float = Field(0.1, ge=0, le=1)
    """Lowest weight of the unseen classes' loss."""
    alpha_max: float = Field(0.9, ge=0, le=1)
    """Highest weight of the unseen classes' loss."""
    alpha_may_fall: bool = False
    """Lets that weight fall with unseen accuracy, as equation 15 does and its text does not."""
    knowledge_only: bool = False
    """Sends no reference rows in phase 2, only the teacher's class means."""
    upload: Literal["class_means", "per_row"] = "class_means"
    """`per_row` sends every row's features and soft label, for the same result."""

    def network(self, given: Network) -> Network:
        network = super().network(given)
        return network if self.aligns_features else network.variant(adapter=False)

    @model_validator(mode="after")
    def _has_ordered_bounds(self) -> Self:
        if self.alpha_min > self.alpha_max:
            raise ValueError("alpha_min is above alpha_max; swap them")
        return self
