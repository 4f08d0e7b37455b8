"""The result pages are those that the result files give, and the files those of the studies."""

import json
import math

import pandas as pd
import pytest
from PIL import Image

from learning.inputs.errors import InputError
from results import charts, publish, remake, runs
from results.search import Ladder, climb, ladders
from results.stored import FILES, Figure, image, stored
from results.studies import STUDIES

MADE = sorted(file.stem for file in FILES.glob("*.csv"))


def test_the_pages_are_written_from_the_files():
    for page, text in publish.pages().items():
        assert page.read_text("utf-8") == text, "run `make results-page`"


@pytest.mark.parametrize("name", charts.CHARTS)
def test_a_chart_was_drawn_from_the_files(name):
    with Image.open(image(name)) as chart:
        assert chart.info["Source"] == publish.files_digest(), "run `make results-page`"


def test_a_sentence_that_the_files_contradict_is_refused(monkeypatch):
    search = stored("search")
    swapped = search.runs.replace({"method": {"sketch": "fedavg", "fedavg": "sketch"}})
    monkeypatch.setattr(search, "runs", swapped)
    with pytest.raises(publish.StaleClaim):
        publish.pages()


@pytest.mark.parametrize("name", MADE)
def test_a_file_has_each_row_at_three_seeds_with_its_best_settings(name):
    rows = list(STUDIES[name]())
    table = pd.read_csv(FILES / f"{name}.csv", dtype=dict.fromkeys(rows[0].labels, str))
    by_row = dict(list(table.groupby(list(rows[0].labels), sort=False)))
    assert list(by_row) == [tuple(row.labels.values()) for row in rows]
    for row, own in zip(rows, by_row.values(), strict=True):
        final, tried = own[own["stage"] == "final"], own[own["stage"] == "search"]
        assert list(final["seed"]) == [0, 1, 2]
        assert final["settings"].nunique() == 1
        assert len(tried) > len(row.search) or not row.search
        if row.search:
            assert final[runs.VALIDATION].iloc[0] == tried[runs.VALIDATION].max()


def test_the_search_climbs_each_ladder_to_its_peak():
    both = [Ladder("x", (1, 2, 3, 4, 5), 2), Ladder("y", (1, 2, 3), 3)]
    assert climb(both, lambda at: -abs(at["x"] - 4) - at["y"]) == {"x": 4, "y": 1}
    assert climb(both, lambda at: 0) == {"x": 2, "y": 3}


@pytest.mark.parametrize(
    ("seeds", "cell"),
    [
        ([1, 2, 3], "2.00 ± 1.00"),
        ([1200, 1200, 1200], "1,200"),
        ([1, math.inf, 3], "never in 1 of 3"),
        ([math.nan] * 3, ""),
    ],
)
def test_a_cell_is_the_mean_and_the_sample_deviation(seeds, cell):
    assert Figure(seeds).cell == cell


def test_a_row_is_searched_and_written_and_no_run_is_made_twice(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(remake, "FILES", tmp_path)
    tiny = {"groups.sat.count": 2, "data.rows_per_client": 600, "method": "sketch"}
    row = runs.Row({"method": "sketch"}, "study-corruption", tiny, ladders("sketch"))
    made = runs.records(row, "cpu")
    remake.write("tiny", made, "cpu")

    table = pd.read_csv("tiny.csv")
    # No client has 20 rows of a fault, so the search must pass over that `min_rows`.
    tried = table.query("stage == 'search'")["settings"].map(json.loads)
    assert sorted(settings["methods.sketch.min_rows"] for settings in tried) == [5, 10]
    assert table["run"].nunique() == 4
    kept = {file: file.stat().st_mtime_ns for file in runs.KEPT.glob("*/summary.json")}
    assert len(kept) == 4
    assert runs.records(row, "cpu") == made
    assert {file: file.stat().st_mtime_ns for file in kept} == kept


@pytest.mark.parametrize(
    ("name", "message"), [("serch", "did you mean 'search'"), ("opssat", "fetch opssat")]
)
def test_a_remake_says_what_is_wrong_before_it_runs(name, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        remake.remake(name)
