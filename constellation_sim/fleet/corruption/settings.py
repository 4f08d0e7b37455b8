"""The `corruption` block of a scenario."""

from typing import Literal, Self

from pydantic import Field, model_validator

from constellation_sim.network.settings import NodeChoice

Kind = Literal["labels", "noise", "bit_flips", "sign_flip"]

_KIND_OF_KEY: dict[str, Kind] = {
    "wrong_fraction": "labels",
    "noise_std": "noise",
    "bit_error_rate": "bit_flips",
    "range_check": "bit_flips",
    "scale": "sign_flip",
}


class Corruption(NodeChoice):
    """Clients whose rows or uploads are wrong throughout. Without a target, all clients."""

    kind: Kind
    """`labels` and `noise` change a client's rows, and `bit_flips` and `sign_flip` what it sends.
    Test rows and the reference set stay as they are."""
    wrong_fraction: float = Field(1, ge=0, le=1)
    """For `labels`: share of a client's rows that get another of its platform's classes."""
    noise_std: float = Field(1, ge=0, le=1000)
    """For `noise`: the standard deviation of the Gaussian noise that is added to scaled rows."""
    bit_error_rate: float = Field(1e-6, ge=0, le=0.01)
    """For `bit_flips`: the chance that each bit of a floating-point value flips."""
    range_check: bool = True
    """For `bit_flips`: whether a value that a flip takes beyond 10,000 is read as 0, as one that
    turns NaN or infinite always is. Without the check, one flip can ruin a mean."""
    scale: float = Field(1, gt=0, le=1e6)
    """For `sign_flip`: the factor by which the reversed update is lengthened."""

    @model_validator(mode="after")
    def _has_its_own_keys(self) -> Self:
        # Not by which keys were given: a run's scenario.yaml writes every default out.
        for key, kind in _KIND_OF_KEY.items():
            if kind != self.kind and getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f"{key} is for `kind: {kind}`, not {self.kind}; remove it")
        return self
