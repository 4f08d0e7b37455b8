"""Every figure is legible, shows the right numbers, and keeps names as text."""

import xml.etree.ElementTree as ET
from itertools import combinations

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from constellation_sim.plots.colours import method_look
from constellation_sim.plots.curves import Curve, accuracy_curves
from constellation_sim.plots.draw import draw_defaults, figure, plot
from constellation_sim.plots.options import Options
from constellation_sim.plots.registry import NothingToDraw
from constellation_sim.plots.run.figures import RUN
from constellation_sim.plots.run.samples import principal_components
from constellation_sim.plots.run.traffic import moved_bytes
from constellation_sim.plots.style import canvas, styled
from constellation_sim.reports.units import duration, rounded
from constellation_sim.results.csv_files import read_csv
from constellation_sim.results.destination import claim
from constellation_sim.results.folder import open_run
from constellation_sim.results.staging import contents
from learning.inputs.errors import InputError
from learning.methods.registry import BUILT_IN
from tests.plots.legibility import flaws, texts
from tests.plots.made_up import made_up_run

COLUMN_IN = 3.5
OTHERS_DRAW = {"confusion_clients", "spread", "densities"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return made_up_run(tmp_path_factory.mktemp("figures") / "run")


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    classes = ["normal", *(f"star_tracker_fault_{i}" for i in range(20))]
    folder = tmp_path_factory.mktemp("figures") / "run"
    return made_up_run(folder, names=32, rounds=30, per_round=10, classes=classes)


def numbers(folder, name, out, **options):
    plot(folder, [name], formats=[], out=out, **options)
    return read_csv(out / f"{name}.csv")


def test_the_legibility_check_sees_overlap_and_clipping():
    page = canvas(3, 2, [], fit=False)
    for x, word in ((0.1, "first"), (0.12, "second"), (0.97, "outside")):
        page.text(x, 0.5, word)
    assert flaws(page) == ["outside", ("first", "second")]


@pytest.mark.parametrize("name", sorted(set(RUN.figures) - OTHERS_DRAW))
def test_no_text_overlaps_or_is_clipped_in_a_papers_column(crowded, name):
    drawn = figure(crowded, name, width_in=COLUMN_IN)
    assert drawn.get_figwidth() == COLUMN_IN
    assert "Synthetic data" in [text.get_text() for text in drawn.texts]
    assert not flaws(drawn)


def test_real_data_are_not_called_synthetic(tmp_path):
    folder = made_up_run(tmp_path, summary={"synthetic": False})
    assert "Synthetic data" not in texts(figure(folder, "confusion"))


def test_names_stay_text_even_under_a_style_that_asks_for_tex(tmp_path):
    names = [r"$\nope{$", "_hidden", "<b>&007"]
    folder = made_up_run(tmp_path / "run", names=names, classes=names)
    style = tmp_path / "mine.mplstyle"
    style.write_text("text.usetex: True\ntext.parse_math: True\nsvg.fonttype: none\n")
    drawn = ["timeline", "classes", "projection"]
    plot(folder, drawn, formats="svg", style=str(style))
    for name in drawn:
        assert set(names) <= set(ET.parse(folder / "figures" / f"{name}.svg").getroot().itertext())


def test_seeds_give_a_mean_and_a_band_with_scores_held_between_deployments(tmp_path):
    def seed(name, mb, accuracy):
        scores = pd.DataFrame({"bytes_total": np.multiply(mb, 1e6), "server_accuracy": accuracy})
        return open_run(
            made_up_run(tmp_path / name, scores=lambda _: scores.assign(time_s=0, round=1))
        )

    runs = [seed("a", [1, 3], [0.2, 0.6]), seed("b", [2, 4], [0.4, 1.0])]
    curve = Curve("_mine", method_look("fedavg"), runs, "server_accuracy")
    with styled(None):
        drawing = accuracy_curves([curve], "mb", Options())
    expected = [[2, 0.3, 0.2 / 2**0.5], [3, 0.5, 0.2 / 2**0.5], [4, 0.8, 0.4 / 2**0.5]]
    np.testing.assert_allclose(drawing.numbers()[["mb", "mean", "sd"]], expected)
    assert len(drawing.figure.axes[0].collections) == 1
    assert "_mine" in texts(drawing.figure)


def test_a_method_that_sends_nothing_is_a_level_beside_the_others(folder, tmp_path):
    silent = made_up_run(tmp_path, scores=lambda scores: scores.assign(bytes_total=0))
    curves = [
        Curve(name, method_look(name), [open_run(run)], "server_accuracy")
        for name, run in (("afdl", folder), ("local", silent))
    ]
    with styled(None):
        level = accuracy_curves(curves, "mb", Options()).figure.axes[0].lines[1]
    assert list(level.get_ydata()) == [87.5, 87.5]


def test_methods_can_be_told_apart_and_keep_their_colour(folder):
    for one, other in combinations(map(method_look, [*BUILT_IN, "my_own"]), 2):
        assert (one.colour, one.marker) != (other.colour, other.marker)
    lines = (
        figure(folder, "accuracy_mb").axes[0].lines[0],
        figure(folder, "timeline").axes[1].lines[0],
    )
    assert {line.get_color() for line in lines} == {method_look("afdl").colour}


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 9), st.integers(0, 999))))
def test_bytes_flow_evenly_through_each_transfer(rows):
    transfers = pd.DataFrame(
        [(s, s + d, b) for s, d, b in rows], columns=["start_s", "end_s", "bytes"]
    )
    times_s = np.arange(2, 25, 1.5)
    expected = [
        sum(b * (np.clip((t - s) / d, 0, 1) if d else t >= s) for s, d, b in rows) for t in times_s
    ]
    np.testing.assert_allclose(moved_bytes(transfers, times_s), expected, atol=1e-6)


def test_throughput_adds_up_to_the_bytes_moved(folder, tmp_path):
    table = numbers(folder, "throughput", tmp_path)
    step_s = table["end_s"] - table["start_s"]
    assert (table["down_mbps"] * step_s).sum() == pytest.approx(12 * 8)
    assert (table["up_mbps"] * step_s).sum() == pytest.approx(12 * 4)


def test_latency_is_split_by_direction_and_cause(folder, tmp_path):
    table = numbers(folder, "latency", tmp_path).set_index("direction")
    causes = ["waiting_s", "acquisition_s", "sending_s", "propagation_s"]
    assert table.loc[["down", "up"], causes].to_numpy().tolist() == [
        [100, 3, 4, 0.02],
        [0, 0, 2, 0.02],
    ]


def test_confusion_rows_are_true_classes(folder):
    cells = figure(folder, "confusion").axes[0].collections[0].get_array()
    assert cells.tolist() == [[75, 25, 0], [0, 75, 25], [25, 0, 75]]


def test_the_constellation_shows_the_contacts_of_its_moment(folder, tmp_path):
    table = numbers(folder, "constellation", tmp_path, at_h=700 / 3600)
    assert table.dropna()[["node", "peer"]].to_numpy().tolist() == [["relay-0", "sat-1"]]
    radii_km = np.linalg.norm(table[["x_km", "y_km", "z_km"]], axis=1)
    np.testing.assert_allclose(radii_km - 6378, [780] * 6 + [8000], atol=20)
    with pytest.raises(InputError, match="the run ends at 4 h"):
        figure(folder, "constellation", at_h=5)


def test_the_projection_finds_the_directions_of_most_variance():
    points, shares = principal_components(
        np.array([[0, 3.0, 0], [0, -3, 0], [1, 0, 0], [-1, 0, 0]])
    )
    np.testing.assert_allclose(points, [[3, 0], [-3, 0], [0, 1], [0, -1]], atol=1e-12)
    np.testing.assert_allclose(shares, [0.9, 0.1])
    assert principal_components(np.ones((1, 1)))[0].tolist() == [[0, 0]]


def test_quantities_read_well():
    assert [rounded(x) for x in (0, 0.000012345, 99.96, 1234567)] == [
        "0",
        "0.0000123",
        "100",
        "1,234,567",
    ]
    assert [duration(x) for x in (0, 0.02, 90, 600, 9000)] == [
        "0 s",
        "20 ms",
        "90 s",
        "10 min",
        "2.5 h",
    ]


def test_each_format_has_the_asked_width_and_the_same_bytes_every_time(folder, tmp_path):
    before = mpl.rcParams.copy()
    options = {"formats": ["png", "PDF", ".svg"], "width_in": COLUMN_IN, "style": "ggplot"}
    first, second = (plot(folder, "confusion", out=tmp_path / out, **options) for out in "ab")
    assert [path.suffix for path in first] == [".png", ".pdf", ".svg", ".csv"]
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]
    with Image.open(first[0]) as image:
        assert image.width == COLUMN_IN * round(image.info["dpi"][0])
    assert b"Type3" not in first[1].read_bytes()
    assert mpl.rcParams.copy() == before


def test_a_run_interrupted_at_once_can_be_plotted(tmp_path):
    folder = made_up_run(tmp_path, rounds=0, summary={"stop_reason": "interrupted"})
    draw_defaults(folder)
    written = {path.stem for path in plot(folder, formats=[])}
    assert written == {"timeline", "classes", "signals", "projection", "constellation"}
    assert "Synthetic data · Run interrupted" in texts(figure(folder, "timeline"))
    assert "The run was interrupted" in (folder / "report.html").read_text("utf-8")
    with pytest.raises(NothingToDraw, match="no message"):
        plot(folder, "latency")


def test_overwriting_a_run_removes_its_figures_too(tmp_path):
    draw_defaults(made_up_run(tmp_path))
    plot(tmp_path, "confusion")
    with claim(tmp_path, "again", overwrite=True):
        pass
    assert not contents(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"figures": ["timelin"]}, "did you mean `timeline`"),
        ({"formats": ["../x"]}, "not a format"),
        ({"style": "no-such-style"}, "no such style"),
        ({"figures": ["confusion", "timeline"], "round": 99}, "round 99"),
    ],
)
def test_a_bad_request_writes_nothing(folder, arguments, message):
    with pytest.raises(InputError, match=message):
        plot(folder, **arguments)
    assert not (folder / "figures").exists()


def test_numbers_never_replace_logs(folder):
    with pytest.raises(InputError, match="would replace logs"):
        plot(folder, "confusion", out=folder)
