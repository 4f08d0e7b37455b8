"""A run gets a new name when its code, its loaded data or its device changes."""

import pickle
from types import SimpleNamespace

import pytest

from constellation_sim.scenario.load import load_scenario
from constellation_sim.study import fingerprint, grid, plan
from constellation_sim.study.worker import _outcome
from learning.inputs.code import described, forget_modules, load_module
from tests.study.builders import BASE, OWN, tiny

STUDY = "study: {vary: {method: [fedavg, own]}}"


@pytest.fixture(autouse=True)
def _no_modules_left():
    yield
    forget_modules()


def planned(scenario, device="cpu"):
    return {r.scenario.method: r for r in plan.plan(scenario, grid.points(scenario), device)}


def renamed(before, now):
    return {method for method in before if before[method].folder != now[method].folder}


def test_the_device_counts(tmp_path):
    scenario = tiny(tmp_path, STUDY)
    assert renamed(planned(scenario), planned(scenario, "cuda")) == {"fedavg", "own"}


@pytest.mark.parametrize("part", ["plots", "explore"])
def test_the_packages_code_counts_apart_from_figures(tmp_path, monkeypatch, part):
    scenario, package = tiny(tmp_path, STUDY), tmp_path / "package"
    (package / part).mkdir(parents=True)
    monkeypatch.setattr(fingerprint, "import_module", lambda _: SimpleNamespace(__path__=[package]))
    (package / "run.py").write_text("RATE = 1")
    before = planned(scenario)
    (package / part / "style.py").write_text("")
    assert renamed(before, planned(scenario)) == set()
    (package / "run.py").write_text("RATE = 2")
    assert renamed(before, planned(scenario)) == {"fedavg", "own"}


def test_what_a_method_imports_counts_however_late_or_indirectly(tmp_path):
    scenario = tiny(tmp_path, STUDY)
    (tmp_path / "own.py").write_text(f"{OWN}    import first\n")
    (tmp_path / "first.py").write_text("from parts import second")
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "second.py").write_text("RATE = 1")
    before = planned(scenario)
    (tmp_path / "unrelated.py").write_text("")
    assert renamed(before, planned(scenario)) == set()
    (tmp_path / "parts" / "second.py").write_text("RATE = 2")
    assert renamed(before, planned(scenario)) == {"own"}


def test_a_file_that_a_method_s_option_names_counts(tmp_path):
    scenario = tiny(tmp_path, STUDY).with_changes({"methods.own.tables": [tmp_path / "rates.txt"]})
    options = "class Options(Settings):\n    tables: tuple[InputPath, ...]\n"
    (tmp_path / "own.py").write_text(f"from learning import InputPath, Settings\n{OWN}{options}")
    (tmp_path / "rates.txt").write_text("1")
    before = planned(scenario)
    (tmp_path / "rates.txt").write_text("2")
    assert renamed(before, planned(scenario)) == {"own"}


def test_each_plug_in_gets_the_module_beside_it_as_it_is_now(tmp_path):
    def rate(folder, value):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "own.py").write_text("from rates import RATE, fail")
        (tmp_path / folder / "rates.py").write_text(f"RATE = {value}\ndef fail(): 1 / 0")
        return load_module(tmp_path / folder / "own.py").RATE

    assert [rate("a", 1), rate("b", 2), rate("a", 3)] == [1, 2, 3]
    with pytest.raises(ZeroDivisionError) as caught:
        load_module(tmp_path / "a" / "own.py").fail()
    assert "rates.py:2: ZeroDivisionError" in described(caught.value)


def test_what_a_python_source_reads_counts_even_at_its_import(tmp_path):
    tiny(tmp_path)
    rows = tmp_path / "rows.csv"
    (tmp_path / "source.py").write_text(
        f"import pandas\nROWS = pandas.read_csv({str(rows)!r}).assign(time=lambda t: t.index)\n"
        "def load(clients, seed):\n    return ROWS"
    )
    text = BASE.replace("table, file: rows.csv, label: label", "python, file: source.py")
    (tmp_path / "python.yaml").write_text(f"{text}{STUDY}")
    scenario = load_scenario(tmp_path / "python.yaml")
    before = planned(scenario)
    assert renamed(before, planned(scenario)) == set()
    rows.write_text(rows.read_text().replace("0.1", "0.2"))
    assert renamed(before, planned(scenario)) == {"fedavg", "own"}
    stale = _outcome(pickle.dumps(before["own"].order), tmp_path / "run")
    assert "`load` gave the worker other rows" in stale.error
