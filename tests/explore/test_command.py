"""The `explore` command's files, and the report's part in it."""

import re
import shutil
from pathlib import Path

import pytest

from constellation_sim import explore_runs, open_run
from constellation_sim.reports.run import run_report
from tests.manual import ROOT

RELEASED = ROOT / "tests/released"


def test_the_page_is_where_the_report_s_link_leads_and_no_other_file_changes(command):
    folder = Path(shutil.copytree(RELEASED / "run", "run"))
    (link,) = re.findall('<a href="(.*?)">', run_report(open_run(folder), {}))
    (folder / "report.html").write_text("mine")
    before = set(folder.glob("[!.]*"))
    assert command("explore", folder).status == 0
    assert set(folder.glob("[!.]*")) - before == {folder / link}
    assert (folder / "report.html").read_text() == "mine"


def test_the_report_says_what_the_run_waited_for():
    """The second satellite comes into view after 1214.004 s, in a run of 1214.43 s."""
    report = run_report(open_run(RELEASED / "run"), {})
    row = report.partition("What the run waited for")[2].split("<tr>")[2]
    cause, link, remedy, *time = re.findall(r"<td.*?>(.*?)</td>", row)
    assert (cause, link, time) == ("Waiting for contact", "access", ["20.2 min", "100.0%"])
    assert "relays" in remedy


def test_a_comparison_spares_a_file_of_the_user_s(command, ring):
    Path("explore.html").write_text("mine")
    refused = command("explore", ring.folder, RELEASED / "run")
    assert (refused.status, Path("explore.html").read_text()) == (2, "mine")
    assert explore_runs(ring, RELEASED / "run", overwrite=True) == Path("explore.html")
    assert Path("explore-kept.html").read_text() == "mine"


@pytest.mark.parametrize(
    ("folders", "cause"),
    [
        ([RELEASED / "study"], "holds a study"),
        (["nowhere"], "no such folder"),
        ([RELEASED / "run"] * 13, "1 to 12 runs"),
    ],
)
def test_what_is_no_run_is_refused(command, folders, cause):
    refused = command("explore", *folders)
    assert refused.status == 2
    assert cause in refused.err
    assert not list(Path().iterdir())
