"""`extends`, overrides, paths, and writing a scenario back."""

import pickle
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from constellation_sim.scenario.load import load_scenario
from constellation_sim.scenario.model import Scenario
from learning.inputs.errors import InputError, SettingError
from tests.scenario.builders import BASE, extending, refused, save

TABLE = "data: {source: table, file: rows.csv, label: fault}\n"


def test_blocks_merge_lists_replace_and_null_removes(tmp_path):
    text = """\
    platforms:
      small: {hidden: [3]}
    training: {rounds: 7, learning_rate: null}
    """
    scenario = load_scenario(extending(tmp_path, text))
    assert scenario.name == "mine"
    assert scenario.platforms["small"].hidden == (3,)
    training = scenario.training
    assert (training.rounds, training.clients_per_round, training.learning_rate) == (7, 3, 0.001)


def test_a_file_extends_a_shipped_name_even_its_own(tmp_path):
    path = save(tmp_path, "extends: quickstart\nseed: 9", "quickstart.yaml")
    scenario = load_scenario(path)
    assert (scenario.seed, scenario.groups) == (9, load_scenario("quickstart").groups)


def test_a_circle_of_extends_is_named(tmp_path):
    save(tmp_path, "\nextends: a.yaml", "b.yaml")
    message = refused(save(tmp_path, "extends: b.yaml", "a.yaml"))
    assert "b.yaml:2: extends:" in message
    assert "a.yaml -> b.yaml -> a.yaml" in message


def test_a_missing_parent_suggests_the_nearest(tmp_path):
    save(tmp_path, name="base.yaml")
    assert "did you mean 'base.yaml'" in refused(save(tmp_path, "extends: base.yml"))
    assert "did you mean 'quickstart'" in refused("quikstart")


def test_a_path_is_relative_to_whatever_names_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path, f"extends: quickstart\n{TABLE}", "far/parent.yaml")
    path = save(tmp_path, "extends: ../far/parent.yaml", "near/child.yaml")
    assert load_scenario(path).data.file == tmp_path / "far/rows.csv"
    assert load_scenario(path, ["data.file=here.csv"]).data.file == tmp_path / "here.csv"
    assert load_scenario("opssat").data.file == tmp_path / "data/opssat/dataset.csv"


def test_paths_keep_their_folder_in_another_process_and_directory(tmp_path, monkeypatch):
    text = f"""\
    {TABLE}
    methods:
      mine: {{file: mine.py}}
    study:
      vary: {{data.file: [other.csv]}}
    """
    scenario = pickle.loads(pickle.dumps(load_scenario(extending(tmp_path / "home", text))))
    monkeypatch.chdir(tmp_path)
    changed = scenario.with_changes({"data.file": scenario.study.vary["data.file"][0]})
    assert changed.data.file == tmp_path / "home/other.csv"
    again = load_scenario(save(tmp_path, scenario.to_yaml()))
    assert again.methods["mine"]["file"] == str(tmp_path / "home/mine.py")
    assert again.study.vary["data.file"] == (str(tmp_path / "home/other.csv"),)


def test_a_written_scenario_has_every_path_absolute_and_no_word_as_a_path(tmp_path):
    text = """\
    methods: {mine: {file: mine.py, rates: rates.txt, profile: fast}}
    study:
      vary: {platforms.small.initial_weights: [a.pt], data.file: [b.csv]}
      labels: {data.file: Telemetry}
    """
    (tmp_path / "rates.txt").write_text("")
    written = load_scenario(extending(tmp_path, text)).to_yaml()
    again = load_scenario(save(tmp_path, written, "again.yaml"))
    assert again.methods["mine"]["rates"] == str(tmp_path / "rates.txt")
    assert again.methods["mine"]["profile"] == "fast"
    assert again.study.vary["platforms.small.initial_weights"] == (str(tmp_path / "a.pt"),)
    assert again.study.labels == {"data.file": "Telemetry"}


def test_set_reaches_blocks_lists_and_names_with_dots(tmp_path):
    path = extending(tmp_path, "platforms:\n  v1.2: {dropout: 0.1}")
    assignments = [
        "links.access.rate_mbps={relay: 1e-2, sat: 4}",
        "groups.relay.orbits.0.altitude_km=1400",
        "platforms.small.hidden[1]=2",
        "platforms.v1.2.dropout=0.2",
        "training.clients_per_round=null",
        "study.vary.training.rounds=[1, 2]",
    ]
    scenario = load_scenario(path, assignments)
    assert scenario.links["access"].rate_mbps == {"relay": 0.01, "sat": 4}
    assert scenario.groups["relay"].orbits[0].altitude_km == 1400
    assert scenario.platforms["small"].hidden == (8, 2)
    assert scenario.platforms["v1.2"].dropout == 0.2
    assert scenario.training.clients_per_round is None
    assert scenario.study.vary == {"training.rounds": (1, 2)}


@pytest.mark.parametrize(
    ("assignment", "expected"),
    [
        ("seed", "write KEY=VALUE"),
        ("seed=", "write KEY=VALUE"),
        ("training.round=3", "command line: training.round: unknown key; did you mean 'rounds'"),
        ("groups.relay.orbits.1.raan_deg=3", "name an item from 0 to 0"),
        ("links.acess.rate_mbps=3", "did you mean 'access'"),
        ("trainin.quorum=null", "did you mean 'training'"),
    ],
)
def test_a_bad_override_is_refused(tmp_path, assignment, expected):
    assert expected in refused(save(tmp_path), [assignment])


def test_with_changes_validates_and_leaves_the_original(tmp_path):
    scenario = load_scenario(save(tmp_path))
    changed = scenario.with_changes({"seed": np.int64(4), "platforms.small.hidden": (5,)})
    assert (changed.seed, changed.platforms["small"].hidden, changed.name) == (4, (5,), "mine")
    assert scenario.with_changes({}).to_yaml() == scenario.to_yaml() != changed.to_yaml()
    with pytest.raises(InputError, match="true is no number"):
        scenario.with_changes({"seed": True})


def test_a_scenario_built_in_python_can_be_changed(tmp_path):
    built = Scenario(**load_scenario(save(tmp_path)).model_dump(exclude_none=True))
    assert built.with_changes({"seed": 2}).groups == built.groups


def test_null_inside_a_study_is_kept_for_its_runs(tmp_path):
    text = """\
    study:
      seeds: 3
      cases: {all: {training.clients_per_round: null}, some: {}}
      vary: {training.quorum: [null, 2]}
      tune: {training.learning_rate: [0.1, 0.01]}
    """
    scenario = load_scenario(extending(tmp_path, text))
    study = load_scenario(save(tmp_path, scenario.to_yaml(), "again.yaml")).study
    assert scenario.with_changes(study.cases["all"]).training.clients_per_round is None
    assert study.vary["training.quorum"] == (None, 2)
    assert (study.seed_list(5), study.run_count) == ((5, 6, 7), 3 * 2 * 2 * 2)


@pytest.mark.parametrize(
    "start",
    ["2027-03-01", "20270301", "2027-03-01 00:00 UTC", "2027-03-01T02:00:00+02:00"],
)
def test_start_is_utc_however_it_is_written(tmp_path, start):
    scenario = load_scenario(save(tmp_path, f"start: {start}\n{BASE}"))
    assert scenario.start == datetime(2027, 3, 1, tzinfo=UTC)


@given(name=st.text(min_size=1, max_size=12), rate=st.floats(1e-9, 1e9))
def test_the_written_scenario_reads_back_the_same(tmp_path_factory, name, rate):
    folder = tmp_path_factory.getbasetemp()
    orbit = {"name": name, "altitude_km": 900, "inclination_deg": 1}
    changes = {"groups.relay.orbits": [orbit], "links.access.rate_mbps": rate}
    scenario = load_scenario(save(folder), changes)
    again = load_scenario(save(folder, scenario.to_yaml(), "again.yaml"))
    assert again.model_dump() == scenario.model_dump()


def test_explain_finds_the_file_and_line_of_an_inherited_key(tmp_path):
    scenario = load_scenario(extending(tmp_path, "seed: 1"))
    expected = r"base.yaml:13: groups.relay.orbits.0.name: taken; rename it"
    with pytest.raises(InputError, match=expected), scenario.explain():
        raise SettingError("groups.relay.orbits.0.name", "taken; rename it")
