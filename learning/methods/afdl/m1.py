"""AFDL's ablation M1: no adapter and no feature alignment, so only soft labels travel."""

from typing import ClassVar

from pydantic import Field

from learning.methods.afdl import method as afdl
from learning.methods.afdl import options as afdl_options


class Options(afdl_options.Options):
    """AFDL's options, with no feature loss."""

    aligns_features: ClassVar[bool] = False

    feature_weight: float = Field(0, ge=0, le=0)
    """Always 0 in this ablation."""
    phase2_feature_weight: float = Field(0, ge=0, le=0)
    """Always 0 in this ablation."""


relay = afdl.relay
