"""Every mistake is reported at once, with its file, line and remedy."""

import re

import pytest

from constellation_sim.scenario.load import load_scenario
from learning.inputs.errors import InputError
from tests.scenario.builders import extending, refused, save

OWN_METHOD = """\
from learning.inputs.settings import Settings

class Options(Settings):
    strength: float = 1

def relay(fleet, options):
    yield
"""


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("sede: 1", "sede: unknown key; did you mean 'seed'"),
        ("rounds: 1", "rounds: unknown key; it belongs under `training`"),
        ("training.rounds: 1", "write each part of a dotted key as a block"),
        ("data: {window: 3}", "this `source` has no such key"),
        ("data: {source: tabel}", "did you mean 'table'"),
        ("seed: true", "true is no number"),
        ("platforms: {small: {hidden: [8, false]}}", "hidden.1: false is no number"),
        ("links: {access: {rate_mbps: {relay: true, sat: 1}}}", "relay: true is no number"),
        ("duration_h: 2 days", "give a number alone"),
        ("duration_h: 2,5", "with a point for decimals"),
        ("links: {access: {rate_mbps: 2,5}}", "decimals with a point"),
        ("duration_h: .nan", "not finite"),
        ("duration_h: 0", "give more than 0"),
        ("training: {rounds: 1.5}", "give a whole number"),
        ("training: {selection: randon}", "did you mean 'random'"),
        ("start: 01/02/2027", "write it as 2027-01-31T12:00:00Z"),
        ("start: 2027", "no ISO time"),
        ("training:", "has no value"),
        ("groups: {sat: {walkr: null}}", "did you mean 'walker'"),
        ("platforms: {smal: {dropout: 0.1}}", "no group has this platform; did you mean 'small'"),
        ("links: {acess: null}", "did you mean 'access'"),
        ("groups: {sat: {walker: {eccentricity: 0.5}}}", "inside the Earth"),
        ("groups: {sat: {platform: [small, smal]}}", "no platform 'smal'; did you mean 'small'"),
        ("groups: {more: {role: router, count: 2}}", "gives the nodes no place"),
        ("groups: {more: {role: router, stations: {fle: a.csv}}}", "did you mean 'file'"),
        ("links: {access: {between: [relay, sats]}}", "no group 'sats'; did you mean 'sat'"),
        ("outages: {storm: {link: acess}}", "no link 'acess'"),
        ("power: {big: {panel_w: 1, battery_wh: 1}}", "no platform 'big'"),
        ("duration_h: null", "add the hours to simulate"),
        ("training: {clients_per_round: 5}", "5 is more than the 4 clients"),
        ("training: {quorum: 4}", "4 is more than a round's 3 clients"),
        ("methods: {fedavg: {quorum: 4}}", "methods.fedavg.quorum: 4 is more than"),
        ("platforms: {small: {hidden: [8000, 8000], adapter: no}}", "64,000,000 weights"),
        ("study: {seeds: [1, 1]}", "lists a seed twice"),
        ("study: {seeds: 100000, vary: {seed: [1, 2]}}", "more than 100,000 runs"),
        ("study: {target: {server_acuracy: 0.5}}", "did you mean 'server_accuracy'"),
    ],
)
def test_one_mistake_gives_one_line(tmp_path, line, expected):
    message = refused(extending(tmp_path, line))
    assert re.fullmatch(r"\S*mine.yaml:2: .*", message)
    assert expected in message


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("groups: {sat: {platform: null}}", "add `platform`"),
        ("method: fedavgg", "did you mean 'fedavg'"),
        ("methods: {fedavgg: {epochs: 1}}", "did you mean 'fedavg'"),
        (
            "methods: {fedavg: {epoch: 1}}",
            "methods.fedavg.epoch: unknown key; did you mean 'epochs'",
        ),
        ("methods: {fedavg: {epochs: true}}", "true is no number"),
        ("methods: {fedavg: {file: absent.py}}", "absent.py: No such file"),
        ("methods: {fedavg: {file: own.py, strenght: 2}}", "did you mean 'strength'"),
    ],
)
def test_what_only_training_minds(tmp_path, line, expected):
    save(tmp_path, OWN_METHOD, "own.py")
    path = extending(tmp_path, line)
    assert expected in refused(path, thorough=True)
    with pytest.raises(InputError, match=r"mine\.yaml:2: "):
        load_scenario(path).check_runnable()


def test_mistakes_of_all_kinds_and_files_come_in_one_report(tmp_path):
    save(tmp_path, "extends: quickstart\nseed: -1", "parent.yaml")
    text = """\
    extends: parent.yaml
    duration_h: 1
    duration_h: 2
    platforms:
      small: {dropuot: 0.1}
    groups:
      sat: {platform: tiny}
    training:
      quorum: 99
    method: fedav
    """
    message = refused(save(tmp_path, text), ["routing=best"], thorough=True)
    places = [re.search(r"command line|\w+\.yaml:\d+", line)[0] for line in message.splitlines()]
    lines = [f"mine.yaml:{line}" for line in (3, 5, 7, 9, 10)]
    assert sorted(places) == sorted(["command line", "parent.yaml:2", *lines])


def test_a_run_needs_data_and_a_method_but_contacts_do_not(tmp_path):
    scenario = load_scenario(save(tmp_path), {"data": None, "method": None}, thorough=True)
    with pytest.raises(InputError, match=r"(?s)data: missing.*method: missing"):
        scenario.check_runnable()


def test_a_round_is_checked_against_the_clients_that_files_gave(tmp_path):
    scenario = load_scenario(save(tmp_path))
    scenario.check_runnable(clients=3)
    with pytest.raises(InputError, match="3 is more than the 2 clients"):
        scenario.check_runnable(clients=2)
