"""Tables and the answer follow from runs.csv by arithmetic, and names stay text."""

import math

import pandas as pd
import pytest

from constellation_sim.cli.study import _say_results
from constellation_sim.reports.study.answer import answer
from constellation_sim.reports.study.cautions import cautions
from constellation_sim.reports.study.notes import caveats, remarks
from constellation_sim.reports.study.report import study_report
from constellation_sim.reports.study.tables import study_tables
from constellation_sim.reports.table_files import latex, markdown, write_table
from constellation_sim.results.csv_files import read_csv
from constellation_sim.results.folder import open_run, write_summary
from constellation_sim.results.study_folder import CLIENT_VALIDATION, SERVER_VALIDATION, open_study
from constellation_sim.study.gather import best_tuned, cost_to_target
from learning.inputs.errors import InputError
from tests.plots.made_up import made_up_run
from tests.study.builders import made_up_study

SCORES = {
    ("slow", "fedavg"): [0.5, 0.6, 0.7],
    ("slow", "afdl"): [0.6, 0.8, 1.0],
    ("fast", "fedavg"): [0.1, 0.2, 0.3],
    ("fast", "afdl"): [0.3, 0.3, 0.3],
}
MINUS = "\N{MINUS SIGN}"


def test_means_differences_and_ranks(tmp_path):
    tables = study_tables(made_up_study(tmp_path, SCORES))
    assert tables["scores"].text.rows[1] == [
        "slow",
        "AFDL",
        3,
        "80.0 ± 20.0",
        "80.0 ± 20.0",
        "4.00",
        "2.00",
    ]
    # Differences of 10, 20 and 30 points: 20 ± 4.303 x 10 / sqrt(3), and p = 1 - sqrt(12 / 14).
    assert tables["paired"].text.rows[0][3:] == [3, "+20.0", f"{MINUS}4.8 to +44.8", "0.074"]
    assert tables["ranks"].text.rows == [["AFDL", "1.00"], ["FedAvg", "2.00"]]
    assert "across 2 conditions" in tables["ranks"].caption
    assert "p = 0.500" in tables["ranks"].caption
    assert tables["clients"].text.rows[1] == ["sat-1", *["80.0"] * 4]


def test_a_failed_run_takes_its_whole_pair_out(tmp_path):
    study = made_up_study(tmp_path, SCORES, status=["failed"] + ["done"] * 11)
    assert study_tables(study)["paired"].text.rows[0][3:5] == [2, "+25.0"]


def test_the_target_counts_only_the_seeds_that_reached_it(tmp_path):
    costs = [1, 3, None] + [5] * 3 + [None] * 6
    study = made_up_study(
        tmp_path,
        SCORES,
        summary={"target": {"server_balanced_accuracy": 0.55}},
        target_score="server_balanced_accuracy",
        hours_to_target=costs,
        mb_to_target=costs,
    )
    rows = study_tables(study)["target"].text.rows
    assert [row[2:4] for row in rows[:3]] == [
        ["2 of 3", "2.00 ± 1.41"],
        ["3 of 3", "5.00"],
        ["0 of 3", "\N{EN DASH}"],
    ]
    assert answer(study)[-1].startswith("AFDL (slow) reaches the target of 55.0% server balanced")


def test_the_cost_to_the_target_is_that_of_the_first_score_to_reach_it(tmp_path):
    # After rounds 1 to 4, of an hour and 4.5 MB each, the server has 0.65, 0.75, 0.82 and 0.875.
    run = open_run(made_up_run(tmp_path / "a"))
    assert cost_to_target(run, "server_accuracy", 0.75) == ("server_accuracy", 2, 9)
    assert math.isnan(cost_to_target(run, "server_accuracy", 0.9)[1])
    serverless = open_run(made_up_run(tmp_path / "b", summary={"server_accuracy": None}))
    assert cost_to_target(serverless, "server_accuracy", 0.75) == ("client_accuracy", 4, 18)


def test_tuning_looks_at_validation_scores_alone():
    table = pd.DataFrame(
        [
            *[("a", 1, 0.6, 0.9, "finished"), ("a", 1, 0.6, 0.9, "finished")],
            *[("a", 2, 0.5, 0.1, "finished"), ("a", 2, 0.8, 0.1, "finished")],
            *[("a", 3, 0.9, 0.9, "finished"), ("a", 3, 0.9, 0.9, "diverged")],
            *[("b", 1, 0.2, 0.1, "finished"), ("b", 2, 0.2, 0.9, "finished")],
            ("b", 3, None, None, None),
        ],
        columns=["method", "rate", "merit", "server_accuracy", "stop_reason"],
    )
    assert table.index[best_tuned(table, ["method"], ["rate"], "merit")].tolist() == [2, 3, 6]


def test_the_best_setting_is_chosen_on_validation_rows(tmp_path):
    said = answer(made_up_study(tmp_path, SCORES, **{SERVER_VALIDATION: [0.9] * 3 + [0.5] * 9}))
    assert said[0].startswith("FedAvg (slow) is best on validation rows, and reaches 60.0%")
    assert "20.0 points below AFDL" in said[1]
    assert said[1].endswith("may be chance.")
    assert said[2] == "The highest test score is 80.0%, of AFDL (slow)."
    assert said[3] == "In client balanced accuracy, AFDL is ahead, with 80.0% against 60.0%."


def test_with_a_method_that_has_no_server_all_are_compared_on_their_clients(tmp_path):
    scores = {("a", "fedavg"): [0.5, 0.6], ("a", "local"): [0.7, 0.9]}
    study = made_up_study(tmp_path, scores, server_balanced_accuracy=[1, 1, None, None])
    assert answer(study)[0].startswith("Local (a) is best on validation rows, and reaches 80.0%")
    assert study_tables(study)["paired"].text.rows[0][2:5] == [
        "Client balanced accuracy (points)",
        2,
        "+25.0",
    ]
    (ranking,) = cautions(study)
    assert "ranked by client balanced accuracy" in ranking


def test_without_validation_rows_the_lead_is_said_to_be_on_test_rows(tmp_path):
    study = made_up_study(tmp_path, SCORES, **{SERVER_VALIDATION: None})
    assert answer(study)[0].startswith("AFDL (slow) leads on test rows, with 80.0%")
    (warning,) = cautions(study)
    assert "their order is that of the test rows" in warning


def test_among_methods_without_a_server_the_best_is_chosen_on_validation_rows(tmp_path):
    scores = {("a", "fedbn"): [0.5, 0.6], ("a", "local"): [0.7, 0.9]}
    columns = {"server_balanced_accuracy": None, CLIENT_VALIDATION: [0.9, 0.9, 0.1, 0.1]}
    study = made_up_study(tmp_path, scores, **columns)
    assert answer(study)[0].startswith("FedBN (a) is best on validation rows, and reaches 55.0%")
    assert not any("test rows" in caution for caution in cautions(study))


def test_a_target_that_was_met_by_the_clients_score_is_named(tmp_path):
    study = made_up_study(
        tmp_path,
        {("a", "fedavg"): [0.5], ("a", "local"): [0.7]},
        summary={"target": {"server_balanced_accuracy": 0.5}},
        server_balanced_accuracy=[0.5, None],
        target_score=["server_balanced_accuracy", "client_balanced_accuracy"],
        hours_to_target=[1, 2],
        mb_to_target=[5, 0],
    )
    cheapest, quickest = answer(study)[-1].split(", and ")
    assert cheapest.startswith("Local")
    assert cheapest.endswith(", in client balanced accuracy)")
    assert "accuracy" not in quickest


def test_runs_that_ended_before_a_first_model_do_not_leave_the_means_unnoticed(tmp_path):
    scores = {("a", "fedavg"): [0.5, 0.6], ("a", "afdl"): [0.7, 0.9]}
    study = made_up_study(tmp_path, scores, server_balanced_accuracy=[None, 0.6, 0.7, 0.9])
    (caution,) = cautions(study)
    assert caution.startswith("Some runs of 'FedAvg, a' ended with no server balanced accuracy")


def test_the_report_says_where_tuning_could_not_tell_the_values_apart(tmp_path):
    # Two values of `alpha` each: afdl's tie, fedavg's share one run, and fedkd's differ.
    scores = {
        ("a", "afdl"): [0.8, 0.8],
        ("a", "fedavg"): [0.5, 0.5],
        ("a", "fedkd"): [0.8, 0.5],
    }
    study = made_up_study(
        tmp_path,
        scores,
        summary={"tuned": ["alpha"]},
        alpha=[0.2, 0.6] * 3,
        seed=0,
        chosen=[True, False] * 3,
    )
    study.runs["folder"] = ["runs/one", "runs/two", "runs/one", "runs/one", "runs/one", "runs/3"]
    (caution,) = cautions(study)
    assert caution.startswith("For 'AFDL, a', several values of `tune` have the best server")


def test_a_tie_is_called_a_tie_though_the_means_differ_in_their_last_digit(tmp_path):
    assert 0.1 + 0.2 + 0.3 != 0.3 + 0.2 + 0.1
    scores = {("a", "fedavg"): [0.3, 0.2, 0.1], ("a", "afdl"): [0.1, 0.2, 0.3]}
    study = made_up_study(
        tmp_path,
        scores,
        summary={"target": {"server_balanced_accuracy": 0.1}},
        target_score="server_balanced_accuracy",
        hours_to_target=1,
        mb_to_target=2,
    )
    first, lead, target = answer(study)
    assert first.startswith("FedAvg (a) and AFDL (a) tie on validation rows. The cheapest of them")
    assert lead.startswith("On test rows it ties with AFDL (95% interval")
    assert target.startswith("FedAvg (a) and AFDL (a) reach the target")
    assert "<b>A tie</b>" in study_report(study, {})


def with_summaries(folder, summaries, **columns):
    """A study of two methods under two or more seeds, whose runs say these things."""
    seeds = [0.5] * (len(summaries) // 2)
    names = [f"runs/r{number}" for number in range(len(summaries))]
    for name, summary in zip(names, summaries, strict=True):
        made_up_run(folder / name, names=2, summary={"warnings": [], "data_notes": []} | summary)
    scores = {("a", "fedavg"): seeds, ("a", "afdl"): seeds}
    return made_up_study(folder, scores, folder=names, **columns)


def test_caveats_come_first_everywhere_and_every_note_names_its_runs(tmp_path, capsys):
    everywhere = {"data_notes": ["Rows repeat."]}
    chance = {"caveats": [{"kind": "chance", "text": "No better than chance: 50% <b>."}]}
    warnings = {"warnings": [f"Link {letter} is idle." for letter in "ABCDEFG"]}
    summaries = [everywhere, everywhere | chance, everywhere | warnings, everywhere | warnings]
    study = with_summaries(tmp_path, summaries, synthetic=False)
    _say_results(study)
    said, page = capsys.readouterr().out, study_report(study, {})
    assert said.startswith("No better than chance: 50% <b>. (1 run: a, FedAvg, seed 1.)\n")
    assert page.index("No better than chance: 50% &lt;b&gt;.") < page.index("tie on validation")
    for text in (said, page):
        assert "Rows repeat. (All 4 runs.)" in text
        assert "Link G is idle. (2 runs: a, AFDL, seeds 0, 1.)" in text

    sheets = study_tables(study)
    assert len(sheets.pop("notes").numbers) == 4 + 1 + 2 * 7
    for sheet in sheets.values():
        assert markdown(sheet).startswith(r"**Caution:** No better than chance: 50% \<b\>.")
        assert r"\textbf{Caution:} No better than chance: 50\%" in latex(sheet).split("toprule")[0]
        assert sheet.numbers.columns[0] == "caveats"
    assert sheets["scores"].numbers["caveats"].map(bool).tolist() == [True, False]
    assert sheets["paired"].numbers["caveats"].map(bool).all(), "the baseline has one"


def test_the_caveat_of_a_value_that_tune_dropped_is_only_a_remark(tmp_path):
    chance = {"caveats": [{"kind": "chance", "text": "Chance."}]}
    study = with_summaries(tmp_path, [{}, chance, {}, {}], chosen=[True, False, True, True])
    assert caveats(study) == []
    assert remarks(study) == ["Chance. (1 run: a, FedAvg, seed 1.)"]
    assert "caveats" not in study_tables(study)["scores"].numbers


def test_many_notes_that_differ_only_in_figures_make_one_sentence(tmp_path):
    study = with_summaries(tmp_path, [{"warnings": [f"{n} replies were late."]} for n in range(8)])
    (sentence,) = remarks(study)
    assert sentence.endswith("7 runs: a, FedAvg, seeds 1, 2, 3; a, AFDL, seeds 0, 1, 2, 3.)")
    assert study_tables(study)["notes"].numbers["text"].nunique() == 8


def test_names_stay_text(tmp_path):
    name = "=[a](b)|<i>\n\\input{x} 5% $_y_"
    sheet = study_tables(made_up_study(tmp_path, {(name, "afdl"): [0.5]}))["scores"]
    assert r"| =\[a\](b)\|\<i\> \\input{x} 5% \$\_y\_ | AFDL |" in markdown(sheet)
    assert (
        r"={[}a{]}(b)\textbar{}\textless{}i\textgreater{} \textbackslash{}input\{x\} 5\% \$\_y\_ &"
        in latex(sheet)
    )
    write_table(sheet, tmp_path, "scores")
    assert "\"'=[a]" in (tmp_path / "scores.csv").read_text()
    assert read_csv(tmp_path / "scores.csv")["case"].tolist() == [name]


def test_runs_csv_cannot_lead_out_of_the_folder(tmp_path):
    summary = made_up_study(tmp_path, SCORES).summary
    path = tmp_path / "runs.csv"
    path.write_text(path.read_text().replace("runs/one", "runs/../../other", 1))
    write_summary(tmp_path, summary)
    with pytest.raises(InputError, match=r"runs\.csv:2: `folder`"):
        open_study(tmp_path)


def test_the_terminal_says_how_many_settings_it_leaves_out(tmp_path, capsys):
    scores = {(f"case {n}", "fedavg"): [0.5] for n in range(42)}
    _say_results(made_up_study(tmp_path, scores, synthetic=False))
    assert "and 2 more rows, in tables/" in capsys.readouterr().out
