"""Tables and figures are fit for print: names, units, bold, order, and LaTeX that compiles."""

import re
import shutil
import subprocess
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.colors import to_rgb

from constellation_sim import figure
from constellation_sim.plots.colours import method_look, told_apart
from constellation_sim.plots.style import styled
from constellation_sim.reports.study.report import study_report
from constellation_sim.reports.study.tables import study_tables
from constellation_sim.reports.table_files import Best, latex, markdown
from constellation_sim.results.labels import Labels, label, quantity
from learning.inputs.errors import InputError
from learning.methods.registry import BUILT_IN
from tests.plots.legibility import flaws, texts
from tests.study.builders import made_up_study
from tests.study.test_find import RATE, made_up_search

EPOCHS = "training.epochs"
POINTS = list(product([1, 0.003, 0.1], [1, 5]))
COLUMN_IN = 3.3


def made_up_grid(folder, **summary):
    """Under seed 0, FedAvg scores its rate / 2 + its epochs / 100, and FedAsync 0.1 more."""
    scores = {
        (n, method): [rate / 2 + epochs / 100 + lead + luck for luck in (0, 0.02)]
        for lead, method in [(0, "fedavg"), (0.1, "fedasync")]
        for n, (rate, epochs) in enumerate(POINTS)
    }
    keys = {
        key: lambda runs, k=k: [POINTS[n][k] for n in runs["case"]]
        for k, key in enumerate([RATE, EPOCHS])
    }
    return made_up_study(folder, scores, summary={"axes": ["method", *keys]} | summary, **keys)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return made_up_grid(tmp_path_factory.mktemp("study"))


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        (RATE, 0.003, "3 kbit/s"),
        (RATE, 0.0096, "9.6 kbit/s"),
        (RATE, 1000, "1 Gbit/s"),
        (RATE, 1e-7, "0.1 bit/s"),
        ("groups.sat.walker.altitude_km", 1400, "1,400 km"),
        ("links.down.min_elevation_deg", 0, "0°"),
        ("training.learning_rate", 0.0003, "0.0003"),
    ],
)
def test_values_have_their_units(key, value, words):
    assert quantity(key, value) == words


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.floats(0, 1e6) | st.sampled_from(["fedavg", "FedAvg", "a", "b"]), unique=True))
def test_different_values_never_share_their_words(values):
    written = [label(value) for value in values]
    labels = Labels({RATE: written, "method": written}, {"a": "fedavg", "b": "FedAvg"})
    for key in labels.values:
        assert len({labels.value(key, text) for text in written}) == len(values)


def test_a_scenario_chooses_labels_and_columns_and_the_best_is_bold(tmp_path):
    labels = {EPOCHS: "local passes", "fedasync": "Ours"}
    study = made_up_grid(tmp_path, labels=labels, columns=["mb", "client_balanced_accuracy"])
    sheet = study_tables(study)["scores"]
    assert markdown(sheet).splitlines()[2:6] == [
        "| Method | Access rate | Local passes | Data moved (MB) | Client balanced accuracy (%) |",
        "|---|---|---|--:|--:|",
        "| FedAvg | 1 Mbit/s | 1 | **1.00** | 52.0 ± 1.4 |",
        "| Ours | 1 Mbit/s | 1 | 7.00 | **62.0 ± 1.4** |",
    ]
    assert r"7.00 & \textbf{\boldmath 62.0 $\pm$ 1.4}" in latex(sheet)
    assert "<b>1.00</b>" in study_report(study, {})
    assert sheet.numbers[["method", RATE]].iloc[-1].tolist() == ["fedasync", "0.1"]


def test_a_run_that_was_cut_short_is_not_the_cheapest(tmp_path):
    scores = {("a", "fedavg"): [0.5], ("a", "afdl"): [0.5]}
    study = made_up_study(tmp_path, scores, stop_reason=["horizon", "finished"])
    rows = study_tables(study)["scores"].text.rows
    assert [[cell for cell in row if isinstance(cell, Best)] for row in rows] == [
        [],
        ["4.00", "2.00"],
    ]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex, with booktabs")
@pytest.mark.parametrize(("packages", "width_in"), [("booktabs", 6.5), ("booktabs,graphicx", 5)])
def test_the_latex_tables_compile_and_fit_the_page(tmp_path, packages, width_in):
    labels = {"fedavg": "[μ ≤ 1°] 5% & #_{}", EPOCHS: r"*\input{x} *[a] $^~<é>|"}
    studies = [made_up_grid(tmp_path / "a", labels=labels), made_up_search(tmp_path / "b")]
    sheets = [
        sheet for s in studies for name, sheet in study_tables(s).items() if name != "clients"
    ]
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{{packages}}}\textwidth={width_in}in\parindent=0pt"
        + "\n".join([r"\begin{document}", *map(latex, sheets), r"\end{document}"]),
        "utf-8",
    )
    words = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert not re.findall(r"Overfull \\hbox.*", done.stdout)


def test_the_sweep_has_the_key_on_its_axis_in_rising_order(study):
    drawn = figure(study, "sweep", width_in=COLUMN_IN)
    line = drawn.axes[0].lines[0]
    assert line.get_xdata().tolist() == [0.003, 0.1, 1]
    assert line.get_ydata() == pytest.approx([2.15, 7, 52])
    with styled(None):
        assert flaws(drawn) == []
        assert {"Access rate (kbit/s)", "1,000", "FedAsync", "Epochs 5"} <= set(texts(drawn))
    assert drawn.axes[0].get_ylim()[1] < 75, "the highest point is 66%"
    with pytest.raises(InputError, match=r"did you mean 'training\.epochs'"):
        figure(study, "sweep", keys="training.epoch")


def test_the_sweep_of_a_search_marks_the_deadline_and_what_never_arrived(tmp_path):
    drawn = figure(made_up_search(tmp_path), "sweep", width_in=COLUMN_IN)
    assert drawn.axes[0].lines[0].get_ydata()[1:].tolist() == [12, 10.5]
    with styled(None):
        assert flaws(drawn) == []
        assert {"never ", "Deadline", "Value found", "Time to target (h)"} <= set(texts(drawn))


def test_the_heat_map_has_a_cell_for_each_pair(study):
    drawn = figure(study, "heatmap", width_in=COLUMN_IN)
    cells = drawn.axes[1].collections[0].get_array()
    assert cells.ravel().tolist() == pytest.approx([12.15, 17, 62, 16.15, 21, 66])
    with styled(None):
        assert flaws(drawn) == []
        assert {"3 kbit/s", "66.0"} <= set(texts(drawn))


def test_higher_values_get_lighter_colours(tmp_path):
    study = made_up_grid(tmp_path, compared=RATE, baseline="1")
    fast, slow, middle = figure(study, "methods").axes[0].patches[:3]
    greens = [to_rgb(bar.get_facecolor())[1] for bar in (slow, middle, fast)]
    assert greens[0] < greens[1] < greens[2]


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(list(BUILT_IN)), max_size=8))
def test_up_to_eight_curves_differ_in_both_marker_and_dashes(methods):
    looks = told_apart([method_look(name) for name in methods])
    assert len({look.marker for look in looks}) == len(methods)
    assert len({look.dashes for look in looks}) == len(methods)
