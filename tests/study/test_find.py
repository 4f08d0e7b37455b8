"""`find` brackets the value that just meets the target, in few runs, and owns up to doubts."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from constellation_sim import run_study
from constellation_sim.cli.study import _say_results
from constellation_sim.reports.study.answer import answer
from constellation_sim.reports.study.report import study_report
from constellation_sim.results.findings import Finding
from constellation_sim.study import grid
from constellation_sim.study.search import SearchRange
from learning.inputs.errors import InputError
from tests.study.builders import ON_ORBITS, finished, made_up_study, tiny

RATE = "links.access.rate_mbps"
RATES = SearchRange(0.001, 1000, whole=False, scan=5, tolerance=0.05)
quick = settings(max_examples=60, deadline=None, derandomize=True)


def searched(span, meets, smallest=True):
    verdicts, values = {}, span.first_values()
    while values:
        assert all(span.low <= value <= span.high and value not in verdicts for value in values)
        verdicts |= {value: meets(value) for value in values}
        values = span.next_values(Finding(verdicts, smallest))
    return Finding(verdicts, smallest)


@quick
@given(st.floats(0.0011, 999), st.booleans())
def test_the_bracket_holds_the_limit_within_the_tolerance(limit, smallest):
    finding = searched(RATES, lambda value: (value >= limit) == smallest, smallest)
    low, high = sorted([finding.found, finding.missed])
    assert low < limit <= high <= 1.05 * low
    assert (finding.found == high) == smallest
    # Steps of 5% over six decades make a grid of 284. Each bisection keeps at most 60%.
    assert len(finding.tried) <= 5 + math.ceil(math.log(284 / 4 * 1.2) / -math.log(0.6))


@quick
@given(st.integers(-5, 20), st.integers(0, 20))
def test_whole_numbers_are_found_exactly(limit, beyond):
    span = SearchRange(-6, min(20, limit + beyond), whole=True, scan=5, tolerance=0.05)
    finding = searched(span, lambda value: value >= limit)
    assert (finding.missed, finding.found) == (limit - 1, limit)
    assert {type(value) for value in finding.tried} == {int}


def test_a_search_towards_zero_ends():
    finding = searched(SearchRange(0, 0.9, False, 5, 0.05), lambda loss: loss == 0, smallest=False)
    assert finding.found == 0
    assert 0 < finding.missed <= 0.0009


def test_an_island_between_the_first_values_is_found():
    finding = searched(RATES, lambda value: 0.1 <= value <= 0.4)
    assert finding.missed < 0.1 <= finding.found <= 0.105
    assert finding.exceptions[0] == 1


def test_a_result_that_is_not_monotonic_makes_the_search_look_further_down():
    finding = searched(RATES, lambda value: 0.004 <= value <= 0.008 or 0.5 <= value <= 100)
    assert finding.missed < 0.004 <= finding.found


def test_a_value_whose_runs_failed_is_neither_end_of_the_bracket():
    finding = searched(RATES, lambda value: None if 2 < value < 20 else value >= 3)
    assert finding.missed <= 2 < 20 <= finding.found
    assert finding.undecided


@pytest.mark.usefixtures("in_this_process")
def test_find_agrees_with_a_fine_grid_in_under_a_third_of_the_runs(tmp_path):
    study = "study: {target: {server_accuracy: 0.7, within_h: 1.5}}"
    scenario = tiny(tmp_path, study).with_changes(ON_ORBITS | {"training.rounds": 2})
    rates = np.geomspace(1e-6, 1e-4, 34)  # in steps of 15%
    fine = scenario.with_changes({"study.vary": {RATE: rates}})
    met = run_study(fine, tmp_path / "grid", workers=1, figures=False).runs["met_target"]
    first = met.idxmax()
    assert 0 < first < 33

    find = {"smallest": RATE, "between": [1e-6, 1e-4], "tolerance": 0.15}
    scenario, out = scenario.with_changes({"study.find": find}), tmp_path / "find"

    def interrupt(now):
        if now.ended == 6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_study(scenario, out, workers=1, figures=False, progress=interrupt)
    before = finished(out)
    result = run_study(scenario, out, workers=1, figures=False)
    finding = result.findings[("fedavg",)]
    assert finding.missed < rates[first]
    assert rates[first - 1] < finding.found <= 1.15 * finding.missed
    assert len(before) == 6 < len(finished(out)) == len(result.runs) < len(rates) / 3
    assert before.items() <= finished(out).items()


@pytest.mark.parametrize(
    ("key", "first"),
    [
        ("training.rounds", [1, 2, 3]),
        ("methods.own.epochs", [1, 2, 3]),
        ("methods.fedprox.mu", [1.0, 1.5, 2.0, 2.5, 3.0]),
    ],
)
def test_the_key_and_not_its_range_says_whether_numbers_are_whole(tmp_path, key, first):
    find = f"{{largest: {key}, between: [1, 3]}}"
    scenario = tiny(tmp_path, f"study: {{target: {{server_accuracy: 0.5}}, find: {find}}}")
    scenario = scenario.with_changes({"study.vary.method": ["fedprox", "own"]})
    values = [point.values[key] for point in grid.points(scenario)][: len(first)]
    assert [(type(v), v) for v in values] == [(type(v), v) for v in first]


TARGET = "target: {server_accuracy: 0.5}"
ROUNDS = "find: {smallest: training.rounds, between: [1, 5]}"


@pytest.mark.parametrize(
    ("study", "said"),
    [
        (ROUNDS, "needs a `target`"),
        (f"{TARGET}, find: {{between: [1, 5]}}", "one of `smallest` and `largest`"),
        (f"{TARGET}, {ROUNDS.replace('1, 5', '5, 1')}", "lower one first"),
        (f"{TARGET}, {ROUNDS.replace('1, 5', '0, 5')}", r"yaml:11: study.find: training.rounds"),
        (f"{TARGET}, {ROUNDS.replace('1, 5', '1.5, 5')}", r"yaml:11: study.find: training.rounds"),
        (f"{TARGET}, {ROUNDS.replace('rounds', 'runds')}", "did you mean .rounds"),
        (f"{TARGET}, {ROUNDS.replace('training.rounds', 'seed')}", "cannot search"),
        (f"{TARGET}, {ROUNDS}, vary: {{training.rounds: [1]}}", "out of `vary`"),
        (f"{TARGET}, {ROUNDS}, cases: {{a: {{training: {{rounds: 1}}}}}}", "one place"),
        ("target: {within_h: 3}", "names 0 scores"),
        ("target: {server_accuracy: 80}", "0.8 for 80%"),
        ("target: {fleet_knows_s: 80, within_h: 3}", "set `duration_h`"),
    ],
)
def test_a_search_that_cannot_work_is_refused_before_any_run(tmp_path, study, said):
    with pytest.raises(InputError, match=said):
        run_study(tiny(tmp_path, f"study: {{{study}}}"), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def made_up_search(folder, share_of_seeds=1):
    """Hours to the target under two seeds, at 1, 3 and 10 kbit/s. The deadline is 12."""
    hours = {
        "fedavg": [None, None, 11, 13, 9, 12],
        "fedasync": [20, 20, 5, 5, 5, 14],
        "afdl": [1, 1, 1, 1, 1, 1],
        "local": [None] * 6,
    }
    summary = {"axes": ["method", RATE], "target": {"server_accuracy": 0.8}, "within_h": 12}
    summary["find"] = {"smallest": True, "share_of_seeds": share_of_seeds}
    costs = [cost for own in hours.values() for cost in own]
    return made_up_study(
        folder,
        {(rate, method): [0.5, 0.6] for method in hours for rate in (0.001, 0.003, 0.01)},
        summary=summary,
        **{RATE: lambda runs: runs["case"]},
        server_accuracy=0.9,
        target_score="server_accuracy",
        hours_to_target=costs,
        mb_to_target=costs,
        synthetic=False,
    )


def test_the_terminal_and_the_report_open_with_the_answer(tmp_path, capsys):
    study = made_up_search(tmp_path)
    first, *doubts = answer(study)
    assert first == (
        "The smallest access rate that reaches 80.0% server accuracy within 12 h under all 2 seeds:"
        " 10 kbit/s (3 kbit/s misses) for FedAvg; 3 kbit/s (1 kbit/s misses) for FedAsync;"
        " 1 kbit/s or less for AFDL; none for Local."
    )
    assert "not monotonic: it misses the target again at 10 kbit/s" in doubts[0]
    assert doubts[1].startswith("AFDL meets the target at the end of the range")
    assert doubts[2].startswith("Local missed the target at all 3 values tried")
    assert _say_results(study) == 0
    assert capsys.readouterr().out.startswith(first)
    assert f'<p class="answer">{first}' in study_report(study, {})


def test_a_share_of_the_seeds_can_be_enough(tmp_path):
    assert made_up_search(tmp_path, 0.5).findings[("fedavg",)].found == 0.003
