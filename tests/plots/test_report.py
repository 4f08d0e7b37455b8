"""The report starts with the answer, says what it rests on, and opens offline."""

import base64
import subprocess
import sys

import pytest

from constellation_sim.plots.run.figures import RUN
from constellation_sim.reports.run import run_report
from constellation_sim.results.folder import open_run
from tests.browser import opened_tab
from tests.plots.made_up import made_up_run

MARKUP = '<script>document.write("ran")</script><img src="missing.png">{{ 6 * 7 }}'
DRAW = """
import sys
from pathlib import Path
from constellation_sim.plots.draw import draw_defaults
draw_defaults(Path(sys.argv[1]))
print(*sys.modules)
"""


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    """A folder with markup for names, drawn in a new process, and the modules that this loaded."""
    folder = made_up_run(
        tmp_path_factory.mktemp("report") / "run",
        names=[MARKUP, "sat-1", "sat-2"],
        summary={"name": MARKUP, "warnings": [MARKUP], "inputs": {MARKUP: "00"}},
    )
    command = [sys.executable, "-W", "error", "-c", DRAW, folder]
    return folder, subprocess.run(
        command, capture_output=True, text=True, check=True
    ).stdout.split()


def test_the_defaults_load_nothing_slow(drawn):
    assert not {"matplotlib.pyplot", "torch", "skyfield", "scipy", "networkx"} & set(drawn[1])


def test_the_report_holds_the_same_timeline_and_no_markup_from_names(drawn):
    page = (drawn[0] / "report.html").read_text("utf-8")
    assert base64.b64encode((drawn[0] / "timeline.png").read_bytes()).decode() in page
    assert "<script" not in page


def test_a_browser_shows_every_figure_and_asks_for_nothing(drawn, tmp_path):
    (tmp_path / "asks.html").write_text('<img src="missing.png">')
    with opened_tab(tmp_path / "profile") as tab:
        text, image_widths = tab.read(drawn[0] / "report.html")
        assert tab.complaints() == []
        assert tab.read(tmp_path / "asks.html") == ("", [0])
        assert "Network.requestWillBeSent" in [event["method"] for event in tab.complaints()]
    assert image_widths == [1400] * len(set(RUN.report_figures) - {"spread"})
    assert text.startswith(f"afdl on {MARKUP}")
    assert "87.5% accuracy, after moving 18 MB in 4 h" in text[:400]


@pytest.mark.parametrize(
    ("summary", "said", "unsaid"),
    [
        ({}, "The data are synthetic", "Raw rows travelled"),
        ({"synthetic": False}, "No message held a copy of a raw row", "synthetic"),
        ({"raw_rows_sent": 2100}, "Raw rows travelled: 2,100", "No message held"),
        ({"server_accuracy": None, "client_accuracy": 0.6}, "models reached 60.0%", "87.5%"),
        ({"server_accuracy": None}, "No model was scored", "reached"),
        (
            {"stop_reason": "stalled", "stop_detail": "a waits for b"},
            "a waits for b",
            "interrupted",
        ),
        ({"unreachable": list("abcdefghijkl")}, "i, j and 2 more", "Lost"),
    ],
)
def test_the_report_says_what_the_answer_rests_on(tmp_path, summary, said, unsaid):
    page = run_report(open_run(made_up_run(tmp_path, summary=summary)), {})
    assert said in page
    assert unsaid not in page
