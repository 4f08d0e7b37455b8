"""The records that tie figures, their numbers and a report to a kind of folder."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

import pandas as pd
from matplotlib.figure import Figure

from constellation_sim.plots.options import Options
from learning.inputs.errors import InputError

Source = TypeVar("Source")


class NothingToDraw(InputError):
    """The folder holds nothing for this figure. An error only if the figure was asked for."""


@dataclass(frozen=True)
class Drawing:
    figure: Figure
    numbers: Callable[[], pd.DataFrame]
    """Gives what the figure shows. A function, since a report needs only the picture."""


@dataclass(frozen=True)
class FolderKind(Generic[Source]):
    figures: Mapping[str, Callable[[Source, Options], Drawing]]
    """Each figure by name. They are called inside `style.styled`."""
    report_figures: tuple[str, ...]
    report: Callable[[Source, Mapping[str, bytes]], str]
    """Gives the page, from the PNG bytes of those `report_figures` that had something to show."""
    data_figures: tuple[str, ...] = ()
    """Those that show rows of the data. A folder gets them of a user's data only when asked."""
