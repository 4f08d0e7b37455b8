"""Real studies: extended, with failures, killed, interrupted, and on a Dask cluster."""

import json
import os
import pickle
import shlex
import shutil
import signal
import socket
import ssl
import subprocess
import sys
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from urllib.parse import urlsplit

import psutil
import pytest

from constellation_sim import open_run, open_study, run_scenario, run_study
from constellation_sim.cli import main
from constellation_sim.results import staging
from constellation_sim.study import grid, plan
from constellation_sim.study.pool import local_pool
from learning.inputs.errors import InputError
from tests.manual import blocks
from tests.study.builders import PATIENCE_S, command, finished, starts, tiny, wait_until


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    home = tmp_path_factory.mktemp("study")
    scenario = tiny(home)
    return home, scenario, run_study(scenario, home / "whole", workers=1, figures=False)


@pytest.fixture
def home(done):
    """The scenario's folder, where the own method's second start will wait."""
    (done[0] / "starts").unlink(missing_ok=True)
    (done[0] / "hold").touch()
    yield done[0]
    (done[0] / "hold").unlink(missing_ok=True)


@contextmanager
def started(words, **options):
    with subprocess.Popen(words, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def same_runs(one, other):
    return (one / "runs.csv").read_bytes() == (other / "runs.csv").read_bytes()


def test_a_row_holds_what_its_scenario_gives_alone(done, tmp_path):
    study = done[2]
    assert study.runs[["method", "seed"]].to_numpy().tolist() == [
        ["fedavg", 0],
        ["fedavg", 1],
        ["own", 0],
        ["own", 1],
    ]
    row = study.runs.iloc[1]
    alone = run_scenario(study.folder / row["folder"] / "scenario.yaml", tmp_path, figures=False)
    for figure in ("seed", "server_accuracy", "client_balanced_accuracy", "bytes_total"):
        assert row[figure] == alone.summary[figure]
    assert {path.name for path in tmp_path.rglob("*")} == {
        path.name for path in (study.folder / row["folder"]).rglob("*")
    }


def test_the_same_method_under_the_same_seeds_differs_by_nothing(done):
    paired = (done[2].folder / "tables" / "paired.md").read_text("utf-8")
    assert "| own | Server accuracy (points) | 2 | 0.0 | \N{EN DASH} |" in paired


def test_a_finished_study_repeats_nothing_and_keeps_its_figures(done, tmp_path, capsys):
    out = shutil.copytree(done[2].folder, tmp_path / "out")
    arguments = ["study", str(done[0] / "tiny.yaml"), "--out", str(out)]
    assert main(["plot", str(out), "pareto", "--format", "pdf"]) == 0
    assert main([*arguments, "--no-figures"]) == 0
    assert "of which 4 are reused" in capsys.readouterr().err
    assert finished(out) == finished(done[2].folder)
    assert (out / "figures" / "pareto.pdf").exists()


def test_a_narrower_study_replaces_tables_but_deletes_no_run(done, tmp_path):
    out = shutil.copytree(done[2].folder, tmp_path / "out")
    (out / "notes.txt").write_text("mine")
    study = run_study(done[1].with_changes({"study.vary.method": ["own"]}), out, figures=False)
    assert study.runs["method"].tolist() == ["own", "own"]
    assert not (out / "tables" / "paired.md").exists()
    assert (finished(out), (out / "notes.txt").read_text()) == (finished(done[2].folder), "mine")


@pytest.mark.usefixtures("in_this_process")
def test_a_damaged_run_is_made_again_and_what_was_in_it_is_kept(done, tmp_path):
    out = shutil.copytree(done[2].folder, tmp_path / "out")
    cut, emptied = (out / folder for folder in done[2].runs["folder"][:2])
    (cut / "summary.json").write_text('{"format_vers')
    (emptied / "scores.csv").unlink()
    (emptied / "mine.txt").write_text("mine")
    seen = []
    run_study(done[1], out, workers=1, figures=False, progress=seen.append)
    assert seen[0].reused == 2
    assert same_runs(out, done[2].folder)
    assert (out / "runs" / f"{emptied.name}-damaged1" / "mine.txt").read_text() == "mine"


def test_another_study_or_a_second_writer_is_refused(done, tmp_path):
    out = done[2].folder
    (tmp_path / "other.yaml").write_text(f"extends: {done[0] / 'tiny.yaml'}\nseed: 50")
    with pytest.raises(InputError, match="holds the study 'tiny'"):
        run_study(tmp_path / "other.yaml", out)
    with staging.locked(out), pytest.raises(InputError, match="another process"):
        run_study(done[1], out)


def test_an_extended_study_adds_runs_and_goes_past_an_error_and_a_crash(done, tmp_path, capsys):
    out = shutil.copytree(done[2].folder, tmp_path / "out")
    (tmp_path / "raises.py").write_text("def relay(fleet, options):\n    yield 1 / 0")
    (tmp_path / "dies.py").write_text(
        "import os\ndef relay(fleet, options):\n    yield os._exit(7)"
    )
    (tmp_path / "more.yaml").write_text(
        f"""extends: {done[0] / "tiny.yaml"}
methods: {{raises: {{file: raises.py}}, dies: {{file: dies.py}}}}
study: {{seeds: 1, vary: {{method: [fedavg, dies, raises, local]}}}}"""
    )
    assert main(["study", str(tmp_path / "more.yaml"), "--out", str(out), "--workers", "1"]) == 1
    runs = open_study(out).runs
    assert runs["status"].tolist() == ["done", "failed", "failed", "done"]
    assert finished(out).items() > finished(done[2].folder).items()
    said = capsys.readouterr()
    for text in (said.out + said.err, (out / "report.html").read_text("utf-8")):
        for words in (
            "status 7",
            "division by zero",
            "2 of 4 runs failed",
            "ranked by client accuracy",
        ):
            assert words in text
    assert 'raises.py", line 2' in next((out / "failures").glob("raises-*")).read_text()
    assert runs["target_score"].dropna().tolist() == ["server_accuracy", "client_accuracy"]


def test_a_worker_refuses_another_version_or_file(done):
    (run, *_) = plan.plan(done[1], grid.points(done[1]))
    order = run.order
    with local_pool(1) as submit:
        version = submit(pickle.dumps(replace(order, software={"torch": "0.0"}))).result()
        file = submit(pickle.dumps(replace(order, files=dict.fromkeys(order.files, "0")))).result()
    assert "install one version" in version.error
    assert "rows.csv: the worker read another file" in file.error


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=lambda stop: stop.name)
@pytest.mark.usefixtures("in_this_process")
def test_a_stopped_study_goes_on_and_repeats_no_finished_run(done, home, tmp_path, stop):
    out = tmp_path / "out"
    words = command(home / "tiny.yaml", "--out", out, "--workers", 1)
    # A shell starts background jobs with Ctrl-C ignored, and children would inherit that.
    with started(words, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as study:
        wait_until(lambda: len(starts(home)) == 2 and len(finished(out)) == 3)
        study.send_signal(stop)
        assert study.wait() == (1 if stop == signal.SIGINT else -stop)
    assert starts(home)[0] == starts(home)[1], "one worker makes all the runs"
    wait_until(lambda: has_ended(starts(home)[0][0]))
    before = finished(out)
    if stop == signal.SIGINT:
        assert open_study(out).runs["status"].tolist() == ["done", "done", "done", "pending"]
    else:
        with pytest.raises(InputError, match="start it again"):
            open_study(out)

    run_study(done[1], out, figures=False)
    assert finished(out).items() > before.items()
    assert len(starts(home)) == 3
    assert same_runs(out, done[2].folder)


def is_admitted(address, key):
    """Dask greets a client that it has accepted."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if key:
        context.load_cert_chain(key)
    with (
        suppress(ssl.SSLError, ConnectionError),
        socket.create_connection((address.hostname, address.port), PATIENCE_S) as plain,
        context.wrap_socket(plain) as secure,
    ):
        return bool(secure.recv(1))
    return False


def recipe(program):
    """The guide's command, on this machine alone and with free ports."""
    text = "".join(b.text for b in blocks("docs/guides/studies.md") if b.language == "console")
    line = next(line for line in text.replace("\\\n", "").splitlines() if line.startswith(program))
    return shlex.split(line.replace("tls://head:8786", "").replace("head", "127.0.0.1"), True)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs the openssl command")
def test_the_guides_cluster_admits_only_its_key_and_outlives_a_worker(done, home, tmp_path):
    pytest.importorskip("distributed")
    file, out, key = tmp_path / "scheduler.json", tmp_path / "out", tmp_path / "cluster.pem"
    (tmp_path / "other").mkdir()
    for folder in (tmp_path, tmp_path / "other"):
        subprocess.run(recipe("openssl"), cwd=folder, check=True, capture_output=True)
    assert not key.stat().st_mode & 0o077
    local = ["--scheduler-file", file, "--host", "127.0.0.1"]
    scheduler = [sys.executable, "-m", *recipe("dask scheduler"), *local, "--port", "0"]
    worker = [sys.executable, "-m", *recipe("dask worker"), *local, "--nthreads", "1", "--no-nanny"]
    with ExitStack() as stack:
        stack.enter_context(started(scheduler, cwd=tmp_path))
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = urlsplit(json.loads(file.read_text())["address"])
        assert (address.scheme, address.hostname) == ("tls", "127.0.0.1")
        assert is_admitted(address, key)
        assert not is_admitted(address, tmp_path / "other" / "cluster.pem")
        assert not is_admitted(address, None)
        environment = os.environ | {"TMPDIR": str(tmp_path)}
        workers = [
            stack.enter_context(started(worker, cwd=tmp_path, env=environment)) for _ in range(2)
        ]
        words = command(home / "tiny.yaml", "--out", out, "--scheduler", file, "--tls", key)
        study = stack.enter_context(started([*words, "--no-figures"]))
        # Should both starts come together, both wait, so `hold` goes once the worker is dead.
        wait_until(lambda: len(starts(home)) == 2)
        process, parent = starts(home)[1]
        next(each for each in workers if each.pid == parent).kill()
        wait_until(lambda: has_ended(process))
        (home / "hold").unlink()
        assert study.wait() == 0
    assert len(starts(home)) >= 3
    assert same_runs(out, done[2].folder)
    for folder in done[2].runs["folder"]:
        assert open_run(out / folder).scores.equals(open_run(done[2].folder / folder).scores)


def test_a_lost_scheduler_leaves_the_earlier_results(done, tmp_path, monkeypatch):
    def cancelled(order):
        """As Dask's executor leaves its futures once the scheduler is gone."""
        future = Future()
        future.cancel()
        future.set_running_or_notify_cancel()
        return future

    monkeypatch.setattr(
        "constellation_sim.study.study.dask_cluster", lambda *_: nullcontext(cancelled)
    )
    out = shutil.copytree(done[2].folder, tmp_path / "out")
    with pytest.raises(ConnectionError, match="scheduler is gone"):
        run_study(done[1].with_changes({"study.seeds": 3}), out, scheduler="unused")
    assert same_runs(out, done[2].folder)


@pytest.mark.parametrize(("judged", "rate"), [("server_accuracy", 1e-9), ("client_accuracy", 0.02)])
@pytest.mark.usefixtures("in_this_process")
def test_tune_follows_the_models_that_are_judged(tmp_path, judged, rate):
    # The clients' rate cannot change this method's server, so there the first value is taken.
    block = f"{{tune: {{training.learning_rate: [1.0e-9, 0.02]}}, target: {{{judged}: 0.6}}}}"
    scenario = tiny(tmp_path, f"study: {block}").with_changes({"method": "reference_only"})
    runs = run_study(scenario, tmp_path / "out", workers=1, figures=False).runs
    assert runs["training.learning_rate"][runs["chosen"]].tolist() == [rate]


@pytest.mark.usefixtures("in_this_process")
def test_tune_is_not_swayed_by_test_scores(tmp_path):
    scenario = tiny(tmp_path, "study: {tune: {training.learning_rate: [1.0e-9, 0.02]}}")
    untrained = run_study(scenario, tmp_path / "out", workers=1, figures=False).runs["folder"][0]
    file = tmp_path / "out" / untrained / "summary.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"server_balanced_accuracy": 1.0}))
    runs = run_study(scenario, tmp_path / "out", workers=1, figures=False).runs
    assert runs["server_balanced_accuracy"].idxmax() == 0
    assert runs["chosen"].tolist() == [False, True]


@pytest.mark.usefixtures("in_this_process")
def test_a_method_is_listed_with_its_own_part_of_tuned_methods_blocks(tmp_path):
    block = "{vary: {method: [fedavg, fedprox]}, tune: {methods: [{}, {fedprox: {mu: 0.5}}]}}"
    study = run_study(tiny(tmp_path, f"study: {block}"), tmp_path / "out", workers=1, figures=False)
    assert study.runs[["method", "methods"]].to_numpy().tolist() == [
        ["fedavg", "{}"],
        ["fedprox", "{}"],
        ["fedprox", "{mu: 0.5}"],
    ]
