"""The `power` block of a scenario."""

from typing import Self

from pydantic import Field, model_validator

from learning.inputs.settings import Settings
from learning.units import HOUR_S

SHORTEST_BURST_S = 1.0


class Power(Settings):
    """The panel, battery and loads of one platform's satellites."""

    panel_w: float = Field(ge=0)
    """Mean output of the solar panel in sunlight."""
    battery_wh: float = Field(ge=0.001)
    """Capacity of the battery."""
    idle_w: float = Field(0, ge=0)
    """Draw of everything but learning, at all times."""
    compute_w: float = Field(0, ge=0)
    """Further draw while computing."""
    sending_w: float = Field(0, ge=0)
    """Further draw of each terminal while it sends."""
    initial_charge: float = Field(1, ge=0, le=1)
    """Share of the capacity that is charged at the start."""
    reserve: float = Field(0.3, ge=0, le=0.99)
    """Share of the capacity at which the satellite stops computing and communicating."""
    resume_margin: float = Field(0.05, ge=0.01, le=1)
    """Share of the capacity that it recharges above the reserve before it goes on."""

    @model_validator(mode="after")
    def _lasts_a_moment(self) -> Self:
        """A battery that empties at once would switch the satellite on and off without end."""
        margin_wh = self.battery_wh * min(self.resume_margin, 1 - self.reserve)
        if margin_wh * HOUR_S < (self.idle_w + self.compute_w + self.sending_w) * SHORTEST_BURST_S:
            raise ValueError(
                f"the loads would use the {margin_wh:g} Wh above the reserve in under "
                f"{SHORTEST_BURST_S:g} s; raise battery_wh or resume_margin, or check the watts"
            )
        return self
