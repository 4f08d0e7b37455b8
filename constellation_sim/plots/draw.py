"""Draw the figures and the report of a saved folder."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from constellation_sim.plots.options import FORMATS, Options, check_known
from constellation_sim.plots.registry import FolderKind, NothingToDraw
from constellation_sim.plots.run.figures import RUN, open_to_draw
from constellation_sim.plots.style import rendered, styled
from constellation_sim.results import staging
from constellation_sim.results.csv_files import csv_bytes
from constellation_sim.results.folder import Run, SampleReader
from constellation_sim.results.study_folder import is_study, open_study
from learning.inputs.errors import InputError

REPORT = "report"
FIGURES = "figures"
_PAGE = f"{REPORT}.html"
_log = logging.getLogger(__name__)


def _opened(folder: Path, read_samples: SampleReader | None = None) -> tuple[FolderKind[Any], Any]:
    """The one place that tells kinds of folder apart."""
    if is_study(folder):
        from constellation_sim.plots.study.figures import STUDY

        return STUDY, open_study(folder)
    return RUN, open_to_draw(folder, read_samples)


def draw_defaults(folder: Path) -> None:
    """Write report.html, and beside it timeline.png if there is one."""
    page, images = _report(*_opened(folder), Options())
    files = {"timeline.png": images["timeline"]} if "timeline" in images else {}
    staging.add_to_results(folder, files | {_PAGE: page})


def figure(
    folder: Path | str, name: str, *, read_samples: SampleReader | None = None, **options: Any
) -> Figure:
    """One figure, to show or to change further. The other keywords are the fields of `Options`."""
    chosen = Options(**options)
    kind, source = _opened(Path(folder), read_samples)
    check_known("figure", [name], kind.figures)
    with styled(chosen.style):
        return kind.figures[name](source, chosen).figure


def plot(
    folder: Path | str,
    figures: Sequence[str] = (),
    *,
    formats: Sequence[str] = ("png",),
    out: Path | str | None = None,
    overwrite: bool = False,
    read_samples: SampleReader | None = None,
    **options: Any,
) -> list[Path]:
    """Write figures, each with its numbers as CSV, to `out` or else to the folder's figures/.

    Without `figures`, draws all that have something to show, and the report if there is none yet.
    The other keywords are the fields of `Options`. Returns the files written.
    """
    folder, chosen = Path(folder), Options(**options)
    kind, source = _opened(folder, read_samples)
    names, formats = _listed(figures), [name.lower().lstrip(".") for name in _listed(formats)]
    check_known("figure", names, [*kind.figures, REPORT])
    check_known("format", formats, FORMATS)
    target = folder / FIGURES if out is None else Path(out)
    if (target / staging.SUMMARY).exists():
        raise InputError(
            f"{target}: the figures' numbers would replace logs; choose another folder"
        )
    is_inside = target.resolve().is_relative_to(folder.resolve())
    left_out = () if names else _left_out(kind, source, is_inside)

    # Everything is drawn before anything is written, so that a bad option changes no file.
    files: dict[str, bytes] = {}
    for name in names or kind.figures:
        if name not in (REPORT, *left_out):
            with styled(chosen.style), suppress(*([] if names else [NothingToDraw])):
                drawing = kind.figures[name](source, chosen)
                files |= {f"{name}.{f}": rendered(drawing.figure, f) for f in formats}
                files[f"{name}.csv"] = csv_bytes(drawing.numbers())
    page = {}
    if REPORT in names or not (names or (folder / _PAGE).exists()):
        page[_PAGE] = _report(kind, source, chosen)[0]

    if is_inside and set(names) & set(kind.data_figures) and _is_private(source):
        _log.warning("The figures show rows of your data; remove them before you share the folder.")

    if out is not None and target.resolve() != (folder / FIGURES).resolve():
        staging.export(target, files | page, overwrite)
        return [target / name for name in files | page]
    files, page = (files, page) if out is None else (files | page, {})
    files = {f"{FIGURES}/{name}": content for name, content in files.items()} | page
    staging.add_to_results(folder, files)
    return [folder / name for name in files]


def _is_private(run: Run) -> bool:
    """A user's own source may call itself synthetic, and still be nobody else's business."""
    return run.summary.get("data_source") != "adcs"


def _left_out(kind: FolderKind[Any], run: Run, is_inside: bool) -> Sequence[str]:
    """The data figures, if they would put a user's rows into the folder, or cannot be had."""
    if not kind.data_figures or run.holds_samples:
        return ()
    names = ", ".join(kind.data_figures)
    if is_inside and _is_private(run):
        _log.warning("Left out %s, which show rows of your data; name them to draw them.", names)
        return kind.data_figures
    try:
        _ = run.samples
    except InputError:
        _log.warning(
            "Left out %s, as the inputs cannot be read again; name them to see why.", names
        )
        return kind.data_figures
    return ()


def _listed(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _report(kind: FolderKind[Any], source: Any, options: Options) -> tuple[bytes, dict[str, bytes]]:
    images = {}
    for name in kind.report_figures:
        with styled(options.style), suppress(NothingToDraw):
            images[name] = rendered(kind.figures[name](source, options).figure, "png")
    return kind.report(source, images).encode(), images
