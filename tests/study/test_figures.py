"""A study's figures are legible in a paper's column, and its report opens offline."""

import re

import pytest
from matplotlib.colors import to_hex

from constellation_sim import figure
from constellation_sim.plots.colours import method_look
from constellation_sim.plots.draw import plot
from constellation_sim.plots.study.figures import STUDY
from constellation_sim.plots.style import styled
from constellation_sim.results.csv_files import read_csv, write_csv
from constellation_sim.results.folder import write_summary
from tests.browser import opened_tab
from tests.plots.legibility import flaws, texts
from tests.plots.made_up import made_up_run
from tests.study.builders import made_up_study

MARKUP = '<script>document.write("ran")</script><img src="missing.png">$x^$'
COLUMN_IN = 3.3
OF_ANY_STUDY = [name for name in STUDY.figures if name not in ("sweep", "heatmap", "spread")]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    cases, methods = ["slow", MARKUP, "fast"], ["fedavg", "afdl", "centralized", f"_{MARKUP}"]
    scores = {
        (case, method): [0.2 * (m + 1), 0.2 * (m + 1) + 0.02 * (c + 1)]
        for c, case in enumerate(cases)
        for m, method in enumerate(methods)
    }
    return made_up_study(
        tmp_path_factory.mktemp("study"),
        scores,
        raw_rows_sent=lambda runs: 2100 * (runs["method"] == "centralized"),
        bytes_total=lambda runs: (runs["bytes_total"] / 1e6 - 1) ** 4 * 1e5,
    )


@pytest.mark.parametrize("name", OF_ANY_STUDY)
def test_a_figure_fits_a_column_and_has_units(study, name):
    drawn = figure(study, name, width_in=COLUMN_IN)
    with styled(None):
        assert flaws(drawn) == []
        assert "Synthetic data" in texts(drawn)
    for axes in drawn.axes:
        assert re.search(r"\((%|MB|h)\)|Rounds", axes.get_xlabel())


def test_a_method_keeps_its_colour(study):
    bars = figure(study, "methods").axes[0].patches
    assert to_hex(bars[1].get_facecolor()) == method_look("afdl").colour.lower()


def test_a_figure_says_when_it_leaves_settings_out(tmp_path):
    large = made_up_study(tmp_path, {(f"case {n}", "afdl"): [0.5] for n in range(13)})
    drawn = figure(large, "methods", width_in=COLUMN_IN)
    with styled(None):
        assert "First 12 of 13 settings" in texts(drawn)
        assert flaws(drawn) == []


def test_a_first_seed_without_a_score_does_not_hide_the_others(tmp_path):
    made_up_run(tmp_path / "runs" / "unscored", names=2, scores=lambda log: log.head(0))
    study = made_up_study(tmp_path, {("a", "afdl"): [None, 0.6]})
    write_csv(study.runs.assign(folder=["runs/unscored", "runs/one"]), tmp_path / "runs.csv")
    write_summary(tmp_path, study.summary)
    (bar,) = figure(tmp_path, "methods").axes[0].patches
    assert bar.get_width() == pytest.approx(60)
    plot(tmp_path, ["accuracy_mb", "pareto"])
    assert set(read_csv(tmp_path / "figures" / "accuracy_mb.csv")["seeds"]) == {1}


def test_the_pareto_figures_numbers_name_the_front(study, tmp_path):
    plot(study.folder, ["pareto"], out=tmp_path)
    # Costs rise with the row. After the first case, only the last method ever scores more.
    table = read_csv(tmp_path / "pareto.csv")
    assert table.index[table["on_front"]].tolist() == [0, 1, 2, 3, 7, 11]


def test_the_report_starts_with_the_answer_and_asks_for_nothing(study, tmp_path):
    plot(study.folder, ["report"])
    with opened_tab(tmp_path) as tab:
        text, image_widths = tab.read(study.folder / "report.html")
        assert tab.complaints() == []
    assert image_widths == [1400] * len(OF_ANY_STUDY)
    assert f"_{MARKUP} (fast) is best on validation rows, and reaches 83.0%" in text[:250]
    assert "The data are synthetic" in text
    assert "Raw rows travelled under 'Centralised': up to 2,100" in text
