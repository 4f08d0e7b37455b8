"""Every point is checked before the first run, and a run's name changes with what decides it."""

import pytest

from constellation_sim.study import fingerprint, grid, plan
from constellation_sim.study.study import run_study
from learning.inputs.errors import InputError
from tests.study.builders import tiny


def folders(scenario):
    runs = plan.plan(scenario, grid.points(scenario))
    return {(*run.point.values.values(), run.seed): run.folder for run in runs}


def test_cases_are_crossed_with_vary_tune_and_seeds(tmp_path):
    scenario = tiny(
        tmp_path,
        """study:
          seeds: [7, 3]
          cases: {plain: {}, long: {training: {rounds: 9}}}
          vary: {method: [fedavg, local]}
          tune: {training.epochs: [1, 4]}""",
    )
    runs = [run.scenario for run in plan.plan(scenario, grid.points(scenario))]
    assert [(s.training.rounds, s.method, s.training.epochs, s.seed) for s in runs] == [
        (rounds, method, epochs, seed)
        for rounds in (3, 9)
        for method in ("fedavg", "local")
        for epochs in (1, 4)
        for seed in (7, 3)
    ]
    assert not any(run.study or run.methods for run in runs)


@pytest.mark.parametrize(
    ("study", "said"),
    [
        ("", "study: missing"),
        (
            "study:\n  vary:\n    training.rounds: [2, 0]",
            r"tiny.yaml:13: study.vary.training.rounds: ",
        ),
        ("study:\n  vary:\n    training.runds: [2]", r"tiny.yaml:13: .*did you mean .rounds"),
        ("study:\n  cases:\n    a: {}\n    b: {method: fedavq}", r"tiny.yaml:14: .*fedavq"),
        ("study: {vary: {method: [nope], training.epochs: [0, 1]}}", r"epochs.*\n.*nope"),
        ("study: {vary: {data.label: [label, lable]}}", "lable"),
        ("study: {vary: {data.file: [rows.csv, gone.csv]}}", "gone.csv"),
        ("study: {vary: {training.clients_per_round: [3, 4]}}", "more than the 3 clients"),
        ("study: {vary: {seed: [1, 2]}}", "study.seeds"),
        ("study: {vary: {training.rounds: [2, 2.0]}}", "twice"),
        ("study: {cases: {a: {training: {rounds: 2}}}, vary: {training.rounds: [1]}}", "one place"),
        ("study: {vary: {method: [fedavg, own]}, baseline: fedavq}", "did you mean 'fedavg'"),
        (
            "study: {vary: {data.validation_fraction: [0]}, tune: {training.epochs: [1]}}",
            "validation",
        ),
        ("study: {seeds: 60000, vary: {training.rounds: [1, 2]}}", "more than 100,000 runs"),
    ],
)
def test_a_bad_point_stops_the_study_before_it_writes(tmp_path, study, said):
    with pytest.raises(InputError, match=said):
        run_study(tiny(tmp_path, study), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("study", "compared"),
    [
        ("{cases: {a: {}, b: {}}, vary: {method: [own, fedavg]}}", ("method", "own")),
        ("{cases: {a: {}, b: {}}, vary: {method: [own, fedavg]}, baseline: b}", ("case", "b")),
        ("{cases: {a: {method: own}, b: {}}, baseline: fedavg}", ("case", "b")),
        ("{vary: {method: [own], training.rounds: [4, 2]}}", ("training.rounds", "4")),
        ("{seeds: 2}", ("method", "fedavg")),
    ],
)
def test_the_baseline_says_what_is_compared(tmp_path, study, compared):
    scenario = tiny(tmp_path, f"study: {study}")
    assert grid.comparison(scenario.study, grid.points(scenario)) == compared


def test_a_run_is_reused_only_while_its_scenario_files_and_version_stand(tmp_path, monkeypatch):
    scenario = tiny(tmp_path, "study: {vary: {method: [fedavg, own]}}")
    before = folders(scenario)

    def changed(changes=()):
        now = folders(scenario.with_changes(changes))
        return {key[0] for key in before if now[key] != before[key]}

    assert changed({"study.seeds": 5, "study.vary.method": ["local", "own", "fedavg"]}) == set()
    assert changed({"methods.own.epochs": 5}) == {"own"}
    assert changed({"platforms.small.hidden": [9]}) == {"fedavg", "own"}
    with monkeypatch.context() as patch:
        patch.setattr(fingerprint, "_release", lambda library: "99")
        assert changed() == {"fedavg", "own"}
    (tmp_path / "own.py").write_text((tmp_path / "own.py").read_text() + "# edited\n")
    assert changed() == {"own"}
    (tmp_path / "rows.csv").write_text((tmp_path / "rows.csv").read_text() + "0,0,0,normal\n")
    assert changed() == {"fedavg", "own"}


def test_another_methods_option_makes_no_second_run(tmp_path):
    study = "study: {vary: {method: [fedavg, own]}, tune: {methods.own.epochs: [1, 2, 3]}}"
    assert len(set(folders(tiny(tmp_path, study)).values())) == 1 + 3


def test_names_steer_no_path(tmp_path):
    scenario = tiny(tmp_path, "study: {cases: {../../x: {method: ../y}}}")
    (folder,) = folders(
        scenario.with_changes({"methods": {"../y": {"file": tmp_path / "own.py"}}})
    ).values()
    assert folder.startswith("runs/y-")


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    with pytest.raises(InputError, match="holds other files"):
        run_study(tiny(tmp_path), tmp_path)
    assert len(list(tmp_path.iterdir())) == 3


def test_a_missing_scheduler_file_is_not_taken_for_a_host(tmp_path):
    pytest.importorskip("distributed")
    with pytest.raises(InputError, match="no such file"):
        run_study(tiny(tmp_path), tmp_path / "out", scheduler=str(tmp_path / "scheduler.json"))
