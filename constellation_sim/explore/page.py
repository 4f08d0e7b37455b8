"""Put runs, figures and scripts into one HTML file that needs no network."""

import base64
import gzip
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bokeh.document import Document
from bokeh.embed import components
from bokeh.events import DocumentReady
from bokeh.models import CustomJS
from bokeh.resources import Resources

from constellation_sim.explore.content import NODE_COLUMNS, content
from constellation_sim.explore.figures import CURVES, figures, time_range
from constellation_sim.explore.layers import NODE_COLOURS
from constellation_sim.reports.critical_path import CAUSES
from constellation_sim.reports.page import filled
from constellation_sim.results.folder import Run

_HERE = Path(__file__).parent
_SCRIPTS = ("text", "logs", "lanes", "curves", "map", "choice", "page")


def page(runs: Sequence[Run]) -> str:
    times = time_range(max(run.summary["sim_time_s"] for run in runs) or 1.0)
    drawn = [figures(times, len(run.nodes), len(runs)) for run in runs]
    plots = {f"{name}{n}": plot for n, run in enumerate(drawn) for name, plot in run.plots.items()}
    document = Document()
    for plot in plots.values():
        document.add_root(plot)
    handles = {"handles": [run.handles for run in drawn]}
    document.js_on_event(DocumentReady, CustomJS(args=handles, code="start(handles)", module=False))
    embedding, places = components(plots)

    facts = {
        "runs": [content(run) for run in runs],
        "causes": {name: cause._asdict() for name, cause in CAUSES.items()},
        "node_columns": NODE_COLUMNS,
        "node_colours": NODE_COLOURS,
        "curves": CURVES,
    }
    return filled(
        _HERE / "explore.html",
        runs=runs,
        library=Resources(mode="inline", components=["bokeh"], log_level="warn").render_js(),
        embedding=embedding,
        places=places,
        facts=facts,
        packed=_packed(facts),
        script="\n".join((_HERE / f"{name}.js").read_text("utf-8") for name in _SCRIPTS),
    )


def _packed(facts: dict[str, Any]) -> str:
    """Compressed, which also keeps the logs' names from ending the script that holds them."""
    text = json.dumps(facts, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()
