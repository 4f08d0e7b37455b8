"""The timeline shows what the logs hold, in the right lanes, whatever their size."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_hex
from matplotlib.patches import PathPatch

from constellation_sim.plots.draw import figure, plot
from constellation_sim.plots.run.activity import Spans
from constellation_sim.plots.run.enlargement import kept_stretches
from constellation_sim.plots.run.lanes import LAYERS, Lanes, shares
from constellation_sim.results.csv_files import read_csv
from constellation_sim.results.folder import write_summary
from constellation_sim.run_format import COLUMNS
from learning.inputs.errors import InputError
from tests.plots.legibility import flaws, texts
from tests.plots.made_up import made_up_run

stretches = st.lists(
    st.tuples(st.integers(0, 3), st.integers(0, 39), st.integers(1, 9)), min_size=1
)


def spans_of(rows):
    lane, start, length = np.array(rows).T
    return Spans(lane, start.astype(float), (start + length).astype(float))


def seconds_covered(spans):
    rows = zip(spans.lane, spans.start, spans.end, strict=True)
    return {(lane, t) for lane, start, end in rows for t in range(int(start), int(end))}


def bars(axes, activity):
    """Each bar of an activity as (the name beside its lane, left, right)."""
    names = {int(t.get_position()[1]): t.get_text() for t in axes.texts if t.get_ha() == "right"}
    return sorted(
        (names[int(corners[0, 1])], corners[0, 0], corners[1, 0])
        for patch in axes.patches
        if isinstance(patch, PathPatch)
        and to_hex(patch.get_facecolor()) == LAYERS[activity].colour.lower()
        for corners in patch.get_path().vertices.reshape(-1, 5, 2)
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return made_up_run(tmp_path_factory.mktemp("timeline") / "run")


@given(stretches)
def test_merging_keeps_what_is_covered_and_leaves_no_overlap(rows):
    spans = spans_of(rows)
    merged = spans.merged()
    assert seconds_covered(merged) == seconds_covered(spans)
    assert (merged.end - merged.start).sum() == len(seconds_covered(spans))


@given(stretches)
def test_a_shared_lane_shows_the_share_of_its_nodes_that_are_active(rows):
    spans, lanes = spans_of(rows), Lanes(np.array([0, 0, 0, 1]), ["a", "d"], np.array([3, 1]))
    expected = np.zeros((2, 50))
    for node, second in seconds_covered(spans):
        expected[node // 3, second] += 1 if node == 3 else 1 / 3
    np.testing.assert_allclose(shares(lanes, spans, np.arange(51.0)), expected, atol=1e-12)
    coarse = expected.reshape(2, 10, 5).mean(axis=2)
    np.testing.assert_allclose(shares(lanes, spans, np.arange(0, 51.0, 5)), coarse, atol=1e-12)


@given(st.lists(st.tuples(st.just(0), st.integers(0, 9000), st.integers(1, 50)), min_size=1))
def test_cuts_remove_only_waiting(rows):
    work = spans_of(rows)
    kept = kept_stretches(work, 0, 10_000, most_cuts=4)
    assert len(kept) <= 5
    assert (np.diff(kept.ravel()) > 0).all()
    assert ((kept[:, :1] <= work.start) & (work.end <= kept[:, 1:])).any(axis=0).all()


def test_each_activity_is_in_its_lane_at_its_time(folder):
    lanes = figure(folder, "timeline", end_h=60 / 3600).axes[0]
    assert bars(lanes, "down") == [("relay-0", 13, 17), ("sat-0", 13, 17)]
    assert bars(lanes, "computing") == [("sat-0", 17, 27)]
    assert bars(lanes, "up") == [("relay-0", 27, 29), ("sat-0", 27, 29)]
    assert bars(lanes, "contact") == [("relay-0", 10, 60), ("sat-0", 10, 60)]


def test_panels_share_their_time_and_mark_the_phase_switch(folder):
    drawn = figure(folder, "timeline")
    for axes in drawn.axes[:3]:
        assert axes.get_xlim() == (0, 4)
        assert [2, 2] in [list(line.get_xdata()) for line in axes.lines]
    assert drawn.axes[2].lines[0].get_ydata()[-1] == pytest.approx(4 * 3 * 1.5)
    assert {"Phase 1", "Phase 2", "Synthetic data"} <= set(texts(drawn))


def test_a_two_second_upload_in_an_hour_long_round_is_plain_to_see(folder):
    drawn = figure(folder, "timeline", round=3)
    enlarged = drawn.axes[3]
    uploads = [bar for bar in bars(enlarged, "up") if bar[0] != "relay-0"]
    assert [name for name, _, _ in uploads] == ["sat-0", "sat-1", "sat-2"]
    for _, left, right in uploads:
        assert right - left == pytest.approx(2)
        assert (right - left) / enlarged.get_xlim()[1] > 0.025
    assert "Round 3, enlarged" in texts(drawn)


def test_outages_show_for_nodes_for_whole_links_and_for_good(tmp_path):
    outages = pd.DataFrame(
        {
            "node": ["sat-1", None],
            "link": [None, "access"],
            "start_s": [5400, 0],
            "end_s": [None, 900],
        }
    ).assign(cause="scheduled")
    folder = made_up_run(tmp_path, names=4, rounds=2, per_round=1, outages=lambda _: outages)
    assert bars(figure(folder, "timeline").axes[0], "outage") == [
        ("relay-0", 0, 0.25),
        ("sat-0", 0, 0.25),
        ("sat-1", 0, 0.25),
        ("sat-1", 1.5, 2),
    ]


def test_the_numbers_hold_the_chosen_nodes_and_range(folder, tmp_path):
    plot(folder, "timeline", out=tmp_path, nodes=["SAT-[12]"], start_h=2, end_h=3)
    numbers = read_csv(tmp_path / "timeline.csv")
    uploads = numbers[numbers["activity"] == "up"]
    assert set(numbers["node"]) == {"sat-1", "sat-2"}
    assert uploads["start_s"].tolist() == [7200 + 600 + 27, 7200 + 1200 + 27]


def test_a_thousand_satellites_take_few_shapes_and_stay_legible(tmp_path):
    drawn = figure(made_up_run(tmp_path, names=1000, rounds=20, per_round=500), "timeline")
    assert len(drawn.axes[0].get_children()) < 80
    assert "Round 10: 12 of 500 clients" in texts(drawn)
    assert not flaws(drawn)


def test_a_run_that_took_no_time_is_laid_out_by_round(tmp_path):
    drawn = figure(made_up_run(tmp_path, timed=False), "timeline")
    rounds = [int(left) + 1 for name, left, _ in bars(drawn.axes[0], "up") if name == "sat-4"]
    assert rounds == [2, 4]
    assert not flaws(drawn)


def test_a_method_without_rounds_has_its_first_transfers_enlarged(tmp_path):
    folder = made_up_run(tmp_path, summary={"rounds": 0})
    (folder / "rounds.csv").write_text(",".join(COLUMNS["rounds"]) + "\n")
    write_summary(folder, json.loads((folder / "summary.json").read_text()))
    assert "First transfers, enlarged" in texts(figure(folder, "timeline"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nodes": ["moon*"]}, "no node or group matches `moon"),
        ({"round": 99}, "round 99 is not in this run"),
        ({"start_h": 5}, "the run ends at 4 h"),
        ({"start_h": 2, "end_h": 1}, "after start_h"),
        ({"end_h": float("nan")}, "end_h is nan"),
        ({"width_in": 88}, "give inches"),
        ({"score": "time_s"}, "not a score"),
    ],
)
def test_a_bad_choice_is_named(folder, options, message):
    with pytest.raises(InputError, match=message):
        figure(folder, "timeline", **options)
