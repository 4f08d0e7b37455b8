"""`fetch` against a server of the test's own: right files, and no byte thrown away."""

import gzip
import hashlib
import io
import json
import re
import threading
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from constellation_sim.fetch import catalogue as fetch_catalogue
from constellation_sim.fetch import download, mnist
from constellation_sim.fetch.catalogue import find_package
from constellation_sim.fetch.data_sets import fetch
from learning.data.checksum import Checksum
from learning.data.files import FETCHABLE
from learning.inputs.errors import InputError

ELEMENTS = json.dumps([{"OBJECT_NAME": f"SAT {i}", "MEAN_MOTION": 14.3} for i in range(9)]).encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, self.path.removeprefix("/")
        server.asked.append(name)
        server.headers.append(self.headers)
        if answer := server.answers.pop(0) if server.answers else None:
            status, headers, page = answer
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(page)
            return
        if name not in server.files:
            self.send_error(404)
            return
        wanted, size = self.headers["Range"] if server.resumes else None, len(server.files[name])
        first = int(wanted[6:-1]) if wanted else 0
        if wanted and first >= size:
            self.send_error(416)
            return
        body = server.files[name][first:]
        self.send_response(206 if wanted else 200)
        if wanted:
            self.send_header("Content-Range", f"bytes {first}-{size - 1}/{size}")
        if server.states_length:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: server.cuts.pop(0) if server.cuts else None])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.cuts = {"demo.json": ELEMENTS}, [], []
        server.resumes = server.states_length = True
        server.answers, server.headers, server.pauses_s = [], [], []
        monkeypatch.setattr(download, "time", SimpleNamespace(sleep=server.pauses_s.append))
        server.address = f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def fetch_group(server, **options):
    return fetch("celestrak", **{"group": "Demo", "mirror": server.address} | options)


def left_behind():
    return sorted(path.name for path in Path().rglob("*") if path.is_file())


def mat_file(variable):
    file = io.BytesIO()
    savemat(file, {variable: np.arange(500.0)[:, None]})
    return file.getvalue()


def serve_uestc(server):
    names = [f"{code}_{rpm}_1.mat" for code in "NBIO" for rpm in (800, 1000, 1200, 1400)]
    server.files = dict.fromkeys(names, mat_file("Data"))


def serve_cwru(server, monkeypatch):
    for number in range(97, 139):
        content = server.files[f"{number}.mat"] = mat_file(f"X{number:03}_DE_time")
        monkeypatch.setitem(
            fetch_catalogue.CWRU_SHA256, number, hashlib.sha256(content).hexdigest()
        )


@pytest.mark.parametrize("states_length", [True, False])
def test_a_download_lands_in_the_default_folder_and_reports_progress(server, states_length):
    server.states_length, calls = states_length, []
    path = fetch_group(server, progress=lambda *call: calls.append(call))
    assert (path, path.read_bytes()) == (Path("data/celestrak/demo.json"), ELEMENTS)
    assert calls[-1] == ("demo.json", len(ELEMENTS), len(ELEMENTS) if states_length else None)


@pytest.mark.parametrize(
    ("name", "rate_hz", "first"), [("cwru", 48_000, 109), ("cwru-12k", 12_000, 105)]
)
def test_the_cwru_manifest_names_each_files_signal(server, monkeypatch, name, rate_hz, first):
    serve_cwru(server, monkeypatch)
    rows = pd.read_csv(fetch(name, Path("here"), mirror=server.address), index_col="file")
    assert left_behind() == sorted([*rows.index, "recordings.csv"])
    assert rows.groupby(["label", "condition"]).ngroups == len(rows) == 16
    assert list(rows.loc["99.mat"]) == ["X099_DE_time", "normal", "2hp", 48_000]
    assert list(rows.loc[f"{first}.mat"]) == [f"X{first}_DE_time", "inner_race", "0hp", rate_hz]


def test_manifests_and_checksums_agree_with_the_real_files(outside, server, monkeypatch):
    data = outside / "data"
    (inner_race,) = (f for f in find_package("cwru-12k", None).files if f.name == "105.mat")
    assert inner_race.is_good(data / "cwru/105.mat")
    server.files = {path.name: path.read_bytes() for path in (data / "uestc").glob("*.mat")}
    server.files["dataset.csv"] = (data / "opssat/dataset.csv").read_bytes()
    assert len(pd.read_csv(fetch("opssat", mirror=server.address))) == 2123
    manifest = fetch("uestc", mirror=server.address)
    assert manifest.read_text() == (data / "uestc/recordings.csv").read_text()
    serve_cwru(server, monkeypatch)
    ours = pd.read_csv(fetch("cwru-12k", mirror=server.address))
    columns = ["variable", "label", "condition"]
    assert ours[columns].equals(pd.read_csv(data / "cwru/recordings.csv")[columns])


def test_a_checksum_decides(server, monkeypatch):
    server.files["ESA-Mission1.zip"] = b"abc"
    with pytest.raises(InputError, match="md5 is 9770ad12ed730238f37c42d5c27ab436"):
        fetch("esa", mirror=server.address)
    assert left_behind() == []
    rfc_1321_abc = Checksum("md5", "900150983cd24fb0d6963f7d28e17f72")
    monkeypatch.setattr(fetch_catalogue, "ESA_CHECKSUM", rfc_1321_abc)
    assert fetch("esa", mirror=server.address) == Path("data/esa/ESA-Mission1.zip")


@pytest.mark.parametrize("page", [b"Invalid query: GROUP=demo", b"<html>Busy", b"[]", b"{}", b""])
def test_an_error_page_with_status_200_is_refused_and_quoted(server, page):
    server.files["demo.json"] = page
    with pytest.raises(InputError, match="not a list of element sets") as refusal:
        fetch_group(server)
    assert page.decode() in str(refusal.value)
    assert left_behind() == []


@pytest.mark.parametrize("bad", [b"<html>Busy</html>", mat_file("Data")[:900], mat_file("Other")])
def test_after_a_failure_whole_files_stay_and_are_not_asked_for_again(server, bad):
    serve_uestc(server)
    server.files["N_1200_1.mat"] = bad
    with pytest.raises(InputError, match=r"N_1200_1\.mat: the answer is not a MAT file"):
        fetch("uestc", mirror=server.address)
    assert left_behind() == ["N_1000_1.mat", "N_800_1.mat"]
    serve_uestc(server)
    server.asked.clear()
    for _ in range(2):
        fetch("uestc", mirror=server.address)
    assert (len(server.asked), len(left_behind())) == (14, 17)


ARCHIVE = bytes(range(250)) * 4
PART = Path("data/esa/ESA-Mission1.zip.unfinished")
BUSY = (503, {}, b"")


@pytest.fixture
def fetch_archive(server, monkeypatch):
    server.files["ESA-Mission1.zip"] = ARCHIVE
    checksum = Checksum("md5", hashlib.md5(ARCHIVE).hexdigest())
    monkeypatch.setattr(fetch_catalogue, "ESA_CHECKSUM", checksum)
    return lambda **options: fetch("esa", mirror=server.address, **options).read_bytes()


@pytest.mark.parametrize("resumes", [True, False])
def test_a_broken_transfer_is_taken_up_again_after_a_pause(server, fetch_archive, resumes):
    server.resumes, server.cuts, server.answers = resumes, [100, 50], [None, BUSY]
    warnings = []
    assert fetch_archive(warn=warnings.append) == ARCHIVE
    last = "bytes=150-" if resumes else "bytes=100-"
    assert [sent["Range"] for sent in server.headers] == [None, "bytes=100-", "bytes=100-", last]
    assert server.pauses_s == [2, 4, 2 if resumes else 8]
    assert re.search("503 .*again in 4 s", warnings[1])
    assert re.fullmatch(r"constellation-sim/\d+\.\d+.*", server.headers[0]["User-Agent"])
    assert left_behind() == ["ESA-Mission1.zip"]


def test_attempts_that_bring_bytes_are_not_counted(server, fetch_archive):
    server.cuts = [50] * 19
    assert fetch_archive() == ARCHIVE


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ([BUSY] * 5, "503 .*go on from the 400 bytes"),
        ([(429, {"Retry-After": "3600"}, b"")], "fetch again in 60 min"),
        ([(404, {}, b"")], "404"),
        ([(200, {}, b"<html>Down for maintenance" * 99)], "Down for maintenance"),
        ([(206, {"Content-Range": "bytes 0-2/1000"}, b"abc")] * 5, "another part"),
    ],
)
def test_no_failure_loses_what_has_come(server, fetch_archive, answers, message):
    server.cuts, server.answers = [400], [None, *answers]
    with pytest.raises(InputError, match=message):
        fetch_archive()
    assert (left_behind(), PART.read_bytes()) == ([PART.name], ARCHIVE[:400])
    assert fetch_archive() == ARCHIVE
    assert server.headers[-1]["Range"] == "bytes=400-"


def test_the_pause_that_a_server_asks_for_is_kept(server, fetch_archive):
    soon = format_datetime(datetime.now(UTC) + timedelta(seconds=200), usegmt=True)
    server.answers = [(429, {"Retry-After": after}, b"") for after in ("45", soon, "soon")]
    assert fetch_archive() == ARCHIVE
    assert server.pauses_s == [45, pytest.approx(170, abs=30), 8]


@pytest.mark.parametrize("cut", [400, None])
def test_an_interrupt_keeps_what_has_come(server, fetch_archive, cut):
    def interrupt(*_):
        raise KeyboardInterrupt

    server.cuts = [cut]
    with pytest.raises(KeyboardInterrupt):
        fetch_archive(progress=interrupt)
    assert (left_behind(), PART.read_bytes()) == ([PART.name], ARCHIVE[:cut])
    assert (fetch_archive(), len(server.asked)) == (ARCHIVE, 2)


@pytest.mark.parametrize("content", [b"wrong", bytes(2000)])
def test_a_spoilt_part_is_fetched_afresh(fetch_archive, content):
    PART.parent.mkdir(parents=True)
    PART.write_bytes(content)
    assert (fetch_archive(), left_behind()) == (ARCHIVE, ["ESA-Mission1.zip"])


def test_two_fetches_never_add_to_one_file(fetch_archive):
    def fetch_too(*_):
        with pytest.raises(InputError, match="another fetch"):
            fetch_archive()

    assert fetch_archive(progress=fetch_too) == ARCHIVE


def test_elements_of_two_answers_are_never_joined(server):
    server.cuts = [100]
    assert fetch_group(server).read_bytes() == ELEMENTS
    assert [sent["Range"] for sent in server.headers] == [None, None]


@pytest.mark.parametrize("status", [403, 503])
def test_celestrak_is_asked_once_and_its_reason_is_shown(server, monkeypatch, status):
    monkeypatch.setattr(fetch_catalogue, "CELESTRAK_ADDRESS", f"{server.address}/gp.php")
    reason = "The data have not changed since your last download of this group, an hour ago."
    server.answers = [(status, {}, f"<p>{reason}</p>".encode())]
    with pytest.raises(InputError, match=f"{status} .*wrote '{reason}'"):
        fetch_group(server, mirror=None)
    assert (len(server.asked), left_behind()) == (1, [])


def test_an_answer_far_too_large_is_cut_off(server):
    server.files["dataset.csv"], server.states_length = bytes(10_500_000), False
    with pytest.raises(InputError, match="over 10,000,000 bytes"):
        fetch("opssat", mirror=server.address)
    assert left_behind() == []


def test_a_servers_refusal_is_reported(server):
    with pytest.raises(InputError, match=r"other\.json: the server answered 404"):
        fetch_group(server, group="other")


@pytest.mark.parametrize("name", ["recordings.csv", "O_1400_1.mat"])
def test_a_users_own_file_is_never_overwritten(server, name):
    Path(name).write_text("mine")
    with pytest.raises(InputError, match=f"{name}: this is not .*move it away"):
        fetch("uestc", Path(), mirror=server.address)
    assert (Path(name).read_text(), server.asked) == ("mine", [])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("cwur", {}, "did you mean 'cwru'"),
        ("cwru", {"group": "gps"}, "has no groups"),
        ("celestrak", {}, "needs a group"),
        ("celestrak", {"group": "../demo"}, "needs a group"),
        ("celestrak", {"group": "demo&FORMAT=tle"}, "needs a group"),
        ("opssat", {"mirror": "my-folder"}, "no web address"),
        ("opssat", {"folder": Path(__file__)}, "choose another folder"),
    ],
)
def test_a_mistaken_request_is_refused_before_any_download(server, name, options, message):
    with pytest.raises(InputError, match=message):
        fetch(name, **{"mirror": server.address} | options)
    assert (server.asked, left_behind()) == ([], [])


@pytest.mark.parametrize("name", FETCHABLE)
def test_each_data_set_that_a_message_offers_is_fetched_over_https(name):
    files = find_package(name, None).files
    assert {file.address.partition(":")[0] for file in files} == {"https"}


def test_mnist_becomes_one_npz_file(server, monkeypatch):
    random, arrays = np.random.default_rng(0), {}
    for key, (name, _) in dict(mnist.FILES).items():
        shape = (3, 28, 28) if key.startswith("x") else (3,)
        arrays[key] = random.integers(0, 256, shape, np.uint8)
        header = bytes([0, 0, 8, len(shape)]) + b"".join(n.to_bytes(4, "big") for n in shape)
        server.files[name] = gzip.compress(header + arrays[key].tobytes())
        monkeypatch.setitem(mnist.FILES, key, (name, hashlib.md5(server.files[name]).hexdigest()))
    for _ in range(2):
        file = fetch("mnist", mirror=server.address)
    assert (file, len(server.asked)) == (Path("data/mnist/mnist.npz"), 4)
    with np.load(file) as saved:
        assert all(np.array_equal(saved[key], arrays[key]) for key in arrays)
    file.write_text("mine")
    with pytest.raises(InputError, match="this is not MNIST's arrays"):
        fetch("mnist", mirror=server.address)


def test_mnists_test_files_have_the_recorded_checksums(outside):
    published = [r for r in find_package("mnist", None).files if r.name.startswith("t10k")]
    assert [r.is_good(outside / "data" / "mnist" / r.name) for r in published] == [True, True]
