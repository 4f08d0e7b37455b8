"""The manual's blocks run, in page order, and its links lead somewhere.

`sh` and `python` blocks run as they are written, and `console` blocks at a small size. A command
that `NOT_RUN` exempts is still checked for its targets, files, options and scenario keys.
"""

import json
import re
import shlex
import subprocess
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest

import constellation_sim
import learning
from constellation_sim.cli import build_app
from constellation_sim.fetch.catalogue import find_package
from constellation_sim.study.grid import points
from tests.manual import ROOT, blocks, commands, pages

# Each is searched for in the page's path and in the block, up to the end of the command.
NOT_RUN = {
    r"constellation-sim fetch|examples/plant/": "It needs a download.",
    r"openssl|dask ": "It needs a cluster. tests/study/test_running.py starts a local one.",
    r"^docs/(results.*|performance|validation)\.md": "It measures, for minutes or hours.",
    r"\nmake .*\Z": "CI runs `make test`, which makes the docs. The demo is the quickstart.",
    r"\npip install .*\Z": "tests/test_wheel.py builds the package, and runs it.",
}
SMALL = ["--set=training.rounds=2", "--set=data.rows_per_client=600"]
SMALLER = {
    "run": SMALL,
    "study": [*SMALL, "--set=study.seeds=1", "--workers=1", "--no-figures"],
}
SHORT_MISSION = [
    "--set=duration_h=2",
    "--set=groups.sat.walker={planes: 2, per_plane: 2}",
    "--set=data.faults_per_client=[5, 6]",
    "--set=data.events=[{node: sat-0, fault: wheel_1_friction, start_h: 0.5}]",
    "--set=data.new_faults=[wheel_1_friction]",
    "--set=methods.centralized.least_steps=20",
    "--set=methods.afdl.relay_steps=20",
]
LEFT_TO_THE_READER = re.compile(r"\b[A-Z]+\b|\.\{")
"""A word in capitals, or braces for the shell to expand."""


def name(page):
    return page.relative_to(ROOT).as_posix()


def having(*languages):
    return [page for page in pages() if any(b.language in languages for b in blocks(page))]


def words(line):
    program, *arguments = shlex.split(line.partition(" > ")[0], comments=True)
    return Path(program).name, arguments


def to_run(page, text):
    lines = commands(text)
    for end, line in enumerate(lines, 1):
        so_far = "\n".join([name(page), *lines[:end]])
        if not any(re.search(pattern, so_far) for pattern in NOT_RUN):
            yield line


def write_telemetry(folder, file):
    """Stand in for the reader's own file, with the channels of a run's models."""
    platforms = json.loads(Path(folder, "models", "models.json").read_text("utf-8"))["platforms"]
    channels = sorted({channel for own in platforms.values() for channel in own["channels"]})
    Path(file).write_text(f"{','.join(channels)}\n{','.join('0' * len(channels))}\n", "utf-8")


@pytest.mark.parametrize("page", having("sh", "python", "console"), ids=name)
def test_the_blocks_run(page, command):
    def succeed(*arguments):
        outcome = command(*arguments)
        assert outcome.status == 0, f"{arguments}\n{outcome.err}"

    for file, language, text in blocks(page):
        if file:
            Path(file).write_text(text, "utf-8")
        elif language == "python":
            exec(compile(text, page, "exec"), {})
        elif language == "sh":
            for line in commands(text):
                program, arguments = words(line)
                if program == "constellation-sim":
                    succeed(*arguments)
                else:
                    subprocess.run(line, shell=True, check=True)
        elif language == "console":
            for program, arguments in map(words, to_run(page, text)):
                assert program == "constellation-sim", "run it in an `sh` block, or add to NOT_RUN"
                if arguments[0] == "diagnose":
                    write_telemetry(*arguments[1:3])
                if {"live-mission", "study-mission"} & {*arguments}:
                    arguments += SHORT_MISSION
                succeed(*arguments, *SMALLER.get(arguments[0], ()))


def check_command(arguments):
    _, bound, _ = build_app().parse_args(arguments)
    given = bound.arguments
    if arguments[0] == "fetch":
        find_package(given["name"], given.get("group"))
    # A file without a folder is one that the page has the reader write.
    elif "scenario" in given and not re.fullmatch(r"[^/]+\.yaml", given["scenario"]):
        loaded = constellation_sim.load_scenario(given["scenario"], given.get("assignments", ()))
        assert arguments[0] != "study" or points(loaded)


@pytest.mark.parametrize("page", having("console"), ids=name)
def test_a_command_that_is_not_run_is_still_valid(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
    for text in (block.text for block in blocks(page) if block.language == "console"):
        for line in sorted(set(commands(text)) - set(to_run(page, text))):
            match words(re.sub(r"^\w+=\S+ ", "", line)):
                case "constellation-sim", arguments:
                    if not LEFT_TO_THE_READER.search(" ".join(arguments)):
                        check_command(arguments)
                case "make", arguments:
                    subprocess.run(["make", "--dry-run", *arguments], check=True)
                case "pip", ["install", target]:
                    extras = re.fullmatch(r"\.(?:\[(.+)\])?", target)[1]
                    assert not extras or {*extras.split(",")} <= {*project["optional-dependencies"]}
                case "python", ["-m", module, *_]:
                    assert find_spec(module), line
                case "python", [script, *_]:
                    assert Path(script).is_file(), line
                case program, _:
                    assert program in ("openssl", "dask"), line


@pytest.mark.parametrize("page", pages(), ids=name)
def test_no_command_stands_in_a_block_that_the_tests_pass_over(page):
    for _, language, text in blocks(page):
        # The script for Slurm needs a cluster.
        if language not in ("sh", "console") and "#SBATCH" not in text:
            assert not re.search(r"(?m)^(\$ |constellation-sim )", text), text
        assert language not in ("py", "python3", "shell")


def test_the_api_reference_has_every_public_name():
    text = (ROOT / "docs/reference/api.rst").read_text("utf-8")
    listed = re.findall(r"(?m)^\.\. auto\w+:: (?:\S+\.)?(\w+)$", text)
    assert sorted(listed) == sorted({*constellation_sim.__all__, *learning.__all__})


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", pages(), ids=name)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), f"{target}#{anchor}"
