"""The look that all figures share: style, canvas, legends, names as text, and saving."""

import io
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import matplotlib as mpl
import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox

from constellation_sim.plots.colours import GREY
from constellation_sim.results.folder import Run
from constellation_sim.run_format import ENDINGS, SOUND_ENDINGS
from learning.inputs.errors import InputError
from learning.inputs.names import printable

POINTS_PER_INCH = 72
_OURS = Path(__file__).with_name("paper.mplstyle")
# No style may turn names into mathematics or TeX, or change a figure's width.
_FIXED = {
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "savefig.bbox": "standard",
}
_SAVING: dict[str, dict[str, Any]] = {
    "png": {"pil_kwargs": {"compress_level": 3}},
    "pdf": {"metadata": {"CreationDate": None}},
    "svg": {"metadata": {"Date": None}},
}


@contextmanager
def styled(style: str | None) -> Iterator[None]:
    """Draw and save inside this block. matplotlib's settings are as before once it ends."""
    with mpl.style.context(["default", _OURS, _users_style(style), _FIXED]):
        yield


def _users_style(style: str | None) -> Any:
    if style is None:
        return {}
    if style == "default" or style in mpl.style.available:
        return style
    # matplotlib would also download a style, given an address.
    if not Path(style).is_file():
        raise InputError(
            f"{style}: no such style or file; give a .mplstyle file, or one of"
            f" {', '.join(name for name in mpl.style.available if not name.startswith('_'))}"
        )
    try:
        return mpl.rc_params_from_file(Path(style), fail_on_error=True, use_default_template=False)
    except (ValueError, OSError) as error:
        raise InputError(f"{style}: {error}; correct the style file") from error


class Canvas(Figure):
    """A figure that notebooks can show without pyplot."""

    def _repr_png_(self) -> bytes:
        return rendered(self, "png")


def canvas(width_in: float, height_in: float, runs: Sequence[Run], *, fit: bool = True) -> Figure:
    """An empty figure, with a footnote on what a reader must know about `runs`.

    With `fit`, matplotlib places the axes. Without, the caller does, and keeps the last line free.
    """
    note = _footnote(runs)
    foot = 1.3 * line_in() / height_in if note else 0
    layout = ConstrainedLayoutEngine(rect=(0, foot, 1, 1 - foot)) if fit else "none"
    figure = Canvas((width_in, height_in), layout=layout)  # type: ignore[arg-type]
    FigureCanvasAgg(figure)
    add_text_in(figure, width_in - 0.05, 0.05, note, ha="right", size="small", color=GREY)
    return figure


def add_axes_in(figure: Figure, *left_bottom_width_height_in: float) -> Axes:
    box = Bbox.from_bounds(*left_bottom_width_height_in)
    return figure.add_axes(box.transformed(figure.dpi_scale_trans - figure.transFigure).bounds)


def add_text_in(figure: Figure, x_in: float, y_in: float, text: str, **look: Any) -> None:
    figure.text(x_in / figure.get_figwidth(), y_in / figure.get_figheight(), text, **look)


def size_in(axes: Axes) -> tuple[float, float]:
    return axes.bbox.width / axes.figure.dpi, axes.bbox.height / axes.figure.dpi


def round_ticks(most: int | Literal["auto"], *, integer: bool = False) -> MaxNLocator:
    """At most so many steps, each of 1, 2 or 5 times a power of ten."""
    return MaxNLocator(most, steps=[1, 2, 5, 10], integer=integer)


def _footnote(runs: Sequence[Run]) -> str:
    notes = ["Synthetic data"] if any(run.summary.get("synthetic") for run in runs) else []
    reasons = {run.summary.get("stop_reason") for run in runs}
    notes += [f"Run {why}" for why in ENDINGS if why in reasons - set(SOUND_ENDINGS)]
    return " · ".join(notes)


def rendered(figure: Figure, file_format: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=file_format, **_SAVING[file_format])
    return buffer.getvalue()


def line_in() -> float:
    """The height of a line of text, which is the unit of every margin."""
    return 1.2 * float(mpl.rcParams["font.size"]) / POINTS_PER_INCH


def text_width_in(text: str, size: float | str = "medium") -> float:
    width = text_to_path.get_text_width_height_descent(text, FontProperties(size=size), False)[0]
    return float(width) / POINTS_PER_INCH


def shortened(name: object, longest: int = 24) -> str:
    """One printable line. Names that differ tend to differ at the end, so the middle goes."""
    text = printable(name)
    tail = (longest - 1) // 2
    return text if len(text) <= longest else f"{text[: longest - 1 - tail]}…{text[-tail:]}"


def legend_shape(labels: Sequence[str], width_in: float) -> tuple[int, int]:
    """The fewest rows, and their columns, in which a legend fits the width."""
    size = FontProperties(size=mpl.rcParams["legend.fontsize"]).get_size_in_points()
    em_in = size / POINTS_PER_INCH
    spacing_in = em_in * mpl.rcParams["legend.columnspacing"]
    key_in = em_in * (mpl.rcParams["legend.handlelength"] + mpl.rcParams["legend.handletextpad"])
    widths_in = [key_in + text_width_in(label, size) + spacing_in for label in labels]
    for columns in range(len(labels), 1, -1):
        # matplotlib fills column by column, and the first ones take the entries left over.
        short, longer = divmod(len(labels), columns)
        starts = [column * short + min(column, longer) for column in range(columns + 1)]
        total_in = sum(max(widths_in[starts[i] : starts[i + 1]]) for i in range(columns))
        rows = math.ceil(len(labels) / columns)
        if total_in - spacing_in <= width_in and columns == math.ceil(len(labels) / rows):
            return rows, columns
    return len(labels), 1


def legend_above(figure: Figure, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    """Put a legend over the axes, where it hides no data, and make the figure taller to hold it.

    Labels are passed apart from their handles, or matplotlib would drop those that start with _.
    """
    rows, columns = legend_shape(labels, 0.95 * figure.get_figwidth())
    figure.set_figheight(figure.get_figheight() + (rows + 0.7) * line_in())
    figure.legend(handles, labels, loc="outside upper center", ncols=columns, borderpad=0.35)
