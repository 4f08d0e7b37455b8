"""A run folder is whole or plainly unfinished, and never costs the user a file."""

import errno
import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from constellation_sim.results.checksums import checksum
from constellation_sim.results.csv_files import write_csv
from constellation_sim.results.destination import claim
from constellation_sim.results.folder import FORMAT_VERSION, open_run, write_run
from constellation_sim.results.staging import STAGING
from constellation_sim.run_format import COLUMNS
from learning.inputs.errors import InputError


def fill(staging, seed, stop_reason="finished"):
    (staging / "models").mkdir()
    (staging / "models" / f"{seed}.json").write_text("{}")
    energy = pd.DataFrame({"node": [f"seed-{seed}"]}, columns=COLUMNS["energy"])
    write_run(staging, {"energy": energy}, {"seed": seed, "stop_reason": stop_reason}, "")


def save(out, seed, overwrite=False, name="demo", **more):
    with claim(out, name, overwrite) as claimed:
        fill(claimed.staging, seed, **more)
    return claimed.final


def files(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_each_default_folder_is_new_and_no_name_steers_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = [save(None, seed, name="../../a b/" + "x" * 300) for seed in range(3)]
    assert {folder.parent for folder in folders} == {Path("runs")}
    assert [open_run(folder).summary["seed"] for folder in folders] == [0, 1, 2]


def test_the_current_folder_can_take_the_results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert open_run(save(Path(), 1)).energy["node"].tolist() == ["seed-1"]


def test_results_are_not_replaced_unasked(out):
    before = files(save(out, 1))
    with pytest.raises(InputError, match=r"earlier results.*--overwrite"):
        save(out, 2)
    assert files(out) == before


@pytest.mark.parametrize("name", ["thesis.tex", "summary.json"])
def test_overwrite_refuses_a_folder_that_is_not_results(out, name):
    out.mkdir()
    (out / name).write_text("mine")
    with pytest.raises(InputError, match=f"other files, such as {name}"):
        save(out, 1, overwrite=True)
    assert files(out) == {Path(name): b"mine"}


def test_a_file_is_not_taken_for_a_folder(out):
    out.write_text("mine")
    for target in (out, out / "inner"):
        with pytest.raises(InputError, match="folder"):
            save(target, 1, overwrite=True)
    assert out.read_text() == "mine"


def test_overwrite_removes_all_earlier_results_and_none_of_the_users_files(out, tmp_path):
    save(out, 1)
    for name in ("notes.txt", "models/mine.txt", "models/2.json"):
        (out / name).write_text(name)
    save(out, 2, overwrite=True)
    assert files(out) == files(save(tmp_path / "clean", 2)) | {
        Path("notes.txt"): b"notes.txt",
        Path("models/mine.txt"): b"models/mine.txt",
        Path("models/2-kept.json"): b"models/2.json",
    }


def test_a_folder_from_someone_else_cannot_have_outside_files_deleted(out, tmp_path):
    mine = tmp_path / "mine.txt"
    mine.write_text("mine")
    save(out, 1)
    (out / "link").symlink_to(tmp_path)
    names = ["../mine.txt", str(mine), "link/mine.txt"]
    (out / ".constellation-sim.files").write_text(json.dumps(dict.fromkeys(names, checksum(mine))))
    save(out, 2, overwrite=True)
    assert mine.read_text() == "mine"


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_a_fault_while_writing_changes_nothing(out, tmp_path, fault):
    def fail(folder):
        with claim(folder, "demo", overwrite=True) as claimed:
            fill(claimed.staging, 2)
            raise fault

    before = files(save(out, 1))
    for folder in (out, tmp_path / "new"):
        with pytest.raises(type(fault)):
            fail(folder)
    assert files(out) == before
    assert not (tmp_path / "new").exists()


def test_a_log_that_does_not_fit_raises_and_spares_the_earlier_result(out):
    resource = pytest.importorskip("resource")
    before, limits = files(save(out, 1)), resource.getrlimit(resource.RLIMIT_FSIZE)
    large = {"transfers": pd.DataFrame({"bytes": np.arange(10**6, 2 * 10**6)})}
    resource.setrlimit(resource.RLIMIT_FSIZE, (4 * 10**6, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"), claim(out, "demo", True) as claimed:
            write_run(claimed.staging, large, {}, "")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert files(out) == before


def test_an_interrupted_run_is_set_beside_a_finished_one(out):
    before = files(save(out, 1))
    aside = save(out, 2, overwrite=True, stop_reason="interrupted")
    assert open_run(aside).summary["seed"] == 2
    assert before.items() <= files(out).items()


def test_an_interrupted_run_replaces_another_interrupted_one(out):
    save(out, 1, stop_reason="interrupted")
    assert save(out, 2, overwrite=True, stop_reason="interrupted") == out
    assert open_run(out).summary["seed"] == 2


def test_a_kill_at_any_step_leaves_one_whole_result_or_none_and_is_repaired(tmp_path, monkeypatch):
    out, numbers, states = save(tmp_path / "out", 1), itertools.count(), []
    whole = {1: files(out), 2: files(save(tmp_path / "clean", 2))}

    # A kill leaves the folder as it is between two calls, so copy it before each one.
    def copying_first(call):
        def wrapped(*arguments, **keywords):
            states.append(shutil.copytree(out, tmp_path / str(next(numbers))))
            return call(*arguments, **keywords)

        return wrapped

    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "unlink", "rmdir"):
            patch.setattr(os, name, copying_first(getattr(os, name)))
        save(out, 2, overwrite=True)

    found = []
    for state in states:
        if (state / "summary.json").exists():
            found.append(open_run(state).summary["seed"])
            assert all(
                files(state)[p] == b for p, b in whole[found[-1]].items() if p.stem[0] != "."
            )
        else:
            found.append(None)
            with pytest.raises(InputError, match="killed"):
                open_run(state)
        with pytest.raises(InputError, match="earlier results"):
            save(state, 3)
        assert files(state) in whole.values()
    assert [seed for seed, _ in itertools.groupby(found)] == [1, None, 2]


WRITER = """
import sys
from pathlib import Path
from constellation_sim.results.destination import claim
from constellation_sim.results.folder import write_run
with claim(Path(sys.argv[1]), "demo", False) as claimed:
    write_run(claimed.staging, {}, {}, "")
    print("matplotlib" in sys.modules, flush=True)
    sys.stdin.read()
"""


def test_a_second_process_is_refused_until_the_first_is_killed(out):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WRITER, out], text=True, **pipes) as writer:
        assert writer.stdout.readline() == "False\n", "writing logs must not load matplotlib"
        with pytest.raises(InputError, match="another process"):
            save(out, 1, overwrite=True)
        assert (out / STAGING / "summary.json").exists()
        writer.kill()
    with pytest.raises(InputError, match="killed"):
        open_run(out)
    assert open_run(save(out, 2)).summary["seed"] == 2


def test_a_folder_of_contacts_is_not_replaced_by_a_run(out):
    with claim(out, "demo", overwrite=False) as claimed:
        write_csv(pd.DataFrame({"a": ["x"]}), claimed.staging / "contacts.csv")
    with pytest.raises(InputError, match="holds a contact plan"):
        save(out, 1, overwrite=True)
    assert (out / "contacts.csv").exists()


def test_the_summary_is_strict_json(tmp_path):
    summary = {"a": np.nan, "b": {"c": np.float32(0.5), "d": [np.inf, np.int64(3)]}}
    write_run(tmp_path, {}, summary, "")
    assert open_run(tmp_path).summary == {
        "format_version": FORMAT_VERSION,
        "a": None,
        "b": {"c": 0.5, "d": [None, 3]},
        "checksums": {},
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps({"format_version": FORMAT_VERSION + 1}), "upgrade constellation-sim"),
        ('{"format_version": 1', "restore"),
        ("[]", "no format_version"),
    ],
)
def test_a_summary_that_cannot_be_trusted_is_refused(tmp_path, text, message):
    (tmp_path / "summary.json").write_text(text)
    with pytest.raises(InputError, match=message):
        open_run(tmp_path)


def test_tables_are_read_once_and_only_when_used(out):
    run = open_run(save(out, 1))
    assert run.energy is run.energy
    with pytest.raises(InputError, match=r"scores\.csv: No such file"):
        _ = run.scores
    (out / "scores.csv").write_text("time_s\n")
    with pytest.raises(InputError, match="no column `round`"):
        _ = run.scores
