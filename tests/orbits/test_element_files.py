"""Element files in every form give the same orbit, and damaged ones are refused by line."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from constellation_sim.orbits.element_choice import choose
from constellation_sim.orbits.elements import Elements
from constellation_sim.orbits.formats import element_files
from constellation_sim.orbits.formats.element_files import read_element_file
from constellation_sim.orbits.settings import ElementFile
from learning.inputs.errors import InputError, SettingError
from tests.orbits.builders import OMM, START, constellation, omm_file, tle_lines, with_checksum

NOON = datetime(2027, 1, 1, 12, tzinfo=UTC)
ORBIT = Elements(NOON, 15.25, 0.0012345, 53.05, 120.5, 30.25, 200.125, -0.00012345)
ONE, TWO = tle_lines()
TLE = f"TESTSAT 1\n{ONE}\n{TWO}\n"
KVN = "CCSDS_OMM_VERS = 2.0\n" + "".join(f"{key} = {value}\n" for key, value in OMM.items())
XML = "<omm>\n" + "".join(f"<{key}>{value}</{key}>\n" for key, value in OMM.items()) + "</omm>\n"
CSV = ",".join(OMM) + "\n" + ",".join(map(str, OMM.values())) + "\n"
JSON = json.dumps([OMM], indent=1)

SAME_ORBIT = {
    "tle": TLE,
    "zero before the name": "0 " + TLE,
    "bom and crlf": "\ufeff" + TLE.replace("\n", "\r\n"),
    "cr": TLE.replace("\n", "\r"),
    "indented": "  " + TLE.replace("\n", " \n\t"),
    "blank lines": "\n" + TLE.replace("\n", "\n\n"),
    "non-breaking spaces": TLE.replace(" ", "\u00a0"),
    "no checksums": f"TESTSAT 1\n{ONE[:-1]}\n{TWO[:-1]}",
    "remark": "# from the operator\n" + TLE,
    "bulletin": f"[KEPS] Epoch, mean motion\n1 AAAAAU 00  0  0 BBBBB.BBBBBBBB\n{TLE}/EX\n",
    "five decimals": f"TESTSAT 1\n{ONE}\n{TWO.replace(' 53.0500', '53.05000')}",
    "three decimals": f"TESTSAT 1\n{ONE}\n{TWO.replace(' 53.0500', '  53.050')}",
    "remarks after the checksum": f"TESTSAT 1\n{ONE}  new\n{TWO}   0.0  1440.0",
    "kvn in a letter": f"Dear operator,\n=====\n{KVN}Regards\n",
    "json that quotes its tle": json.dumps([OMM | {"TLE_LINE1": ONE, "TLE_LINE2": TWO}]),
    "json": JSON,
    "json object": json.dumps(OMM),
    "json of strings": json.dumps([{key: str(value) for key, value in OMM.items()}]),
    "json with nulls": json.dumps([OMM | {"OBJECT_ID": None}]),
    "json with half a character": JSON.replace("TESTSAT 1", "TESTSAT 1\\ud800"),
    "csv": CSV,
    "csv with a non-breaking space": CSV.replace(" ", "\u00a0"),
    "csv from a spreadsheet": "\ufeff" + CSV.replace(",", ";").replace("15.25", "15,25")
    .replace("0.0", "0,0").replace("53.", "53,").replace("120.", "120,")
    .replace("30.", "30,").replace("200.", "200,"),
    "csv in lower case": CSV.replace(",".join(OMM), ",".join(OMM).lower()),
    "kvn": KVN,
    "kvn with units": KVN.replace("15.25", "15.25 [rev/day]") + "COMMENT made up\n",
    "xml": '\n<?xml version="1.0" encoding="UTF-8"?>\n' + XML,
    "xml in a namespace": f'<ndm xmlns="urn:ccsds:schema:ndmxml">{XML}</ndm>',
}  # fmt: skip

REFUSED = {
    "checksum": (TLE.replace("53.0500", "53.0600"), ":3: the checksum"),
    "other object": (f"A\n{ONE}\n{tle_lines('70002')[1]}\n", ":3: line 2 is of object 70002"),
    "cut line": (f"A\n{ONE}\n{TWO[:40]}\n", ":3: the line has 40"),
    "cut first line": (f"{TLE}{ONE[:12]}\n{TWO}\n", ":4: the line has 12"),
    "no second line": (f"{TLE}B\n{ONE}\n", ":5: expected line 2"),
    "no first line": (f"A\n{TWO}\n", ":2: expected line 1"),
    "swapped": (f"{TWO}\n{ONE}\n", ":1: expected line 1"),
    "type 6": (f"{with_checksum(ONE[:62] + '6' + ONE[63:-1])}\n{TWO}", ":1: the ephemeris type"),
    "type 6 in a message": (KVN + "EPHEMERIS_TYPE = 6\n", ":12: EPHEMERIS_TYPE"),
    "tle in json": (json.dumps([{"tle1": ONE, "tle2": TWO}], indent=1), ":3: .*wrapped"),
    "tle in an ini file": (f"[Satellite]\nTLE1={ONE}\nTLE2={TWO}", ":2: .*wrapped"),
    "tle in a table": (f"name,one,two\nA,{ONE},{TWO}", ":2: .*wrapped"),
    "collapsed spaces": (f"{' '.join(ONE.split())}\n{TWO}\n", ":1: .* spaces were changed"),
    "letter": (TLE.replace("53.0500", "53.O5OO"), ":3: a field is not a number"),
    "sgp4-xp": (f"{with_checksum(ONE[:62] + '4' + ONE[63:-1])}\n{TWO}", ":1: .*SGP4-XP"),
    "day 999": ("\n".join(tle_lines(epoch="27999.50000000")), ":1: the epoch"),
    "web page": ("<!DOCTYPE html>\n<html>403</html>", ":1: is a web page"),
    "error text": ("No GP data found\n", ":1: 'No GP data found'"),
    "empty": ("\n", ":1: holds no element sets"),
    "empty list": ("[]", ":1: holds no element sets"),
    "json error": ('{"error": "log in"}', ":1: the message has no MEAN_MOTION"),
    "cut json": (JSON[:90], ":5: the JSON list is cut off"),
    "bad json": (JSON.replace("15.25", "15,25"), ":5: bad JSON"),
    "json under a remark": ("// saved today\n" + JSON, ":1: bad JSON"),
    "deep json": ("[" * 50_000 + "]" * 50_000, ":1: expected an OMM object"),
    "second message": (json.dumps([OMM, OMM | {"ECCENTRICITY": 1}], indent=1), ":14: .*eccentr"),
    "nan": (KVN.replace("15.25", "NaN"), ":1: .*mean_motion_rev_per_day nan"),
    "text": (KVN.replace("15.25", "fast"), ":4: MEAN_MOTION is 'fast'"),
    "theory": (KVN + "MEAN_ELEMENT_THEORY = SGP4-XP\n", ":12: MEAN_ELEMENT_THEORY"),
    "frame": (XML.replace("</omm>", "<REF_FRAME>GCRF</REF_FRAME></omm>"), ":12: REF_FRAME"),
    "two in one": (KVN + KVN.partition("\n")[2], ":12: OBJECT_NAME appears twice"),
    "day 366": (KVN.replace("2027-01-01", "2027-366"), ":3: EPOCH"),
    "spreadsheet time": (CSV.replace(OMM["EPOCH"], "1/2/2027 12:00"), ":2: EPOCH"),
    "long name": (JSON.replace("TESTSAT", "A" * 300), ":2: the name"),
    "cut xml": (XML[:-7], ":12: bad XML"),
    "entities": ('<!DOCTYPE omm [<!ENTITY a "b">]>' + XML, ":1: an OMM has no DOCTYPE"),
}


def read(folder, text):
    path = folder / "sets.txt"
    path.write_bytes(text.encode())
    return choose(read_element_file(path).entries, ElementFile(file=path), "elements")


def names(path, start=START, **keys):
    nodes = constellation(start, sat={"elements": {"file": path, **keys}}).nodes
    return [node.name for node in nodes]


@pytest.mark.parametrize("form", SAME_ORBIT)
def test_every_form_gives_the_same_orbit(tmp_path, form):
    (found,) = read(tmp_path, SAME_ORBIT[form])
    assert (found.name, found.catalogue_number, found.elements) == ("TESTSAT 1", 70001, ORBIT)


@pytest.mark.parametrize("damage", REFUSED)
def test_damage_is_refused_with_file_and_line(tmp_path, damage):
    text, message = REFUSED[damage]
    with pytest.raises(InputError, match=r"sets\.txt" + message):
        read(tmp_path, text)


@pytest.mark.parametrize("name", ["1 KUNS", "2026-001A", "[TEST] Ørsted", "1KUNS-PF", "2 B"])
def test_names_that_look_like_something_else(tmp_path, name):
    assert read(tmp_path, f"{name}\n{ONE}\n{TWO}")[0].name == name


@pytest.mark.parametrize(("text", "number"), [("A5544", 105544), ("Z9999", 339999), ("  123", 123)])
def test_a_set_without_a_name_goes_by_its_number(tmp_path, text, number):
    (found,) = read(tmp_path, "\n".join(tle_lines(text)))
    assert (found.name, found.catalogue_number) == (str(number), number)


@pytest.mark.parametrize(
    "epoch",
    [
        "2027-01-01T12:00:00",
        "2027-01-01T12:00:00Z",
        "2027-01-01T12:00:00.000000001",
        "2027-001T12:00:00.0Z",
        "2027-01-01 12:00:00",
        "2027-01-01T13:00:00+01:00",
        "2027-01-01T11:59:60",
    ],
)
def test_epoch_spellings(tmp_path, epoch):
    assert read(tmp_path, KVN.replace(OMM["EPOCH"], epoch))[0].elements.epoch == NOON


@pytest.mark.parametrize(
    "text", [TLE, KVN, JSON, XML, CSV], ids=["tle", "kvn", "json", "xml", "csv"]
)
@settings(max_examples=100)
@given(data=st.data())
def test_a_mutated_file_is_refused_or_flies(tmp_path_factory, text, data):
    pieces = st.text('0123456789 .-+eE\n"<>[]{},=:٣²\x00\x0c', max_size=3) | st.text(max_size=2)
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(text)))
        piece = data.draw(pieces)
        text = text[:at] + piece + text[at + data.draw(st.sampled_from([len(piece), 0, 1, 30])) :]
    path = tmp_path_factory.getbasetemp() / "mutated.txt"
    path.write_bytes(text.encode())
    try:
        fleet = constellation(None, sat={"elements": {"file": path}})
    except InputError as error:
        message = str(error)
    else:
        message = path.name
        assert len(fleet.table()) == len(fleet.positions_km([0], [0.0, 600.0])) == 1
    assert path.name in message


@given(at=st.integers(0, len(ONE + TWO)), shift=st.integers(1, 9))
def test_no_changed_digit_of_a_tle_goes_unnoticed(tmp_path_factory, at, shift):
    lines = f"{ONE}\n{TWO}"
    at = next(i for i in range(at, len(lines)) if lines[i].isdigit())
    changed = lines[:at] + str((int(lines[at]) + shift) % 10) + lines[at + 1 :]
    with pytest.raises(InputError):
        read(tmp_path_factory.getbasetemp(), changed)


def test_the_lines_that_were_passed_over_are_named(tmp_path):
    other = "\n".join(tle_lines("70002"))
    (path := tmp_path / "keps.txt").write_text(f"BULLETIN\n\n{ONE}\n{TWO}\n{other}\n/EX\n")
    fleet = constellation(sat={"elements": {"file": path}})
    assert [node.name for node in fleet.nodes] == ["70001", "70002"]
    (note,) = fleet.notes
    assert note.endswith("passed over: line 1, 'BULLETIN'; line 7, '/EX'")


OTHER = tle_lines("70002")
BAD_SECOND = {
    "checksum": f"{TLE}BAD\n{OTHER[0]}\n{OTHER[1].replace('53.05', '53.06')}\n",
    "no line 1": f"{TLE}BAD\n{OTHER[1]}\n",
    "no line 2": f"{TLE}BAD\n{OTHER[0]}\n",
    "json": json.dumps([OMM, OMM | {"OBJECT_NAME": "BAD", "NORAD_CAT_ID": 70002, "EPOCH": None}]),
    "kvn": KVN + KVN.replace("TESTSAT 1", "BAD").replace("70001", "70002") + "REF_FRAME = GCRF",
}


@pytest.mark.parametrize("damage", BAD_SECOND)
def test_a_bad_set_stops_only_those_who_ask_for_it(tmp_path, damage):
    (path := tmp_path / "sets.txt").write_text(BAD_SECOND[damage])
    for keys in ({"names": [70001]}, {"match": "TEST*"}, {"limit": 1}):
        fleet = constellation(sat={"elements": {"file": path, **keys}})
        assert (fleet.places, "'BAD'" in fleet.notes[0]) == ((ORBIT,), True)
    for keys in ({}, {"names": ["bad"]}, {"names": [70002]}, {"match": "B*"}, {"limit": 2}):
        with pytest.raises(InputError, match=r"sets\.txt:\d"):
            names(path, **keys)


@pytest.mark.parametrize("order", [1, -1])
def test_a_bad_set_is_not_replaced_by_another_of_its_satellite(tmp_path, order):
    with pytest.raises(InputError, match="eccentricity"):
        names(omm_file(tmp_path, *[{}, {"ECCENTRICITY": 2}][::order]), names=["TESTSAT 1"])


def test_unreadable_files(tmp_path, monkeypatch):
    path = tmp_path / "sets.tle"
    with pytest.raises(InputError, match="check the path"):
        read_element_file(path)
    path.write_text(TLE, "utf-16")
    with pytest.raises(InputError, match="save it as UTF-8"):
        read_element_file(path)
    with path.open("wb") as file:
        file.truncate(element_files.MAX_FILE_MB * 10**6 + 1)
    with pytest.raises(InputError, match="is over"):
        read_element_file(path)


def test_of_several_epochs_the_nearest_is_used_and_reported(tmp_path):
    days = [{"EPOCH": f"2027-01-{day:02}T00:00:00"} for day in (20, 1, 10)]
    group = {"elements": {"file": omm_file(tmp_path, *days)}}
    fleet = constellation(START + timedelta(days=7), sat=group)
    assert fleet.element_ages_days == {"TESTSAT 1": 2}
    assert "several element sets for 1" in fleet.notes[0]
    assert constellation(None, sat=group).start == START + timedelta(days=19)


def test_repeated_names_and_placeholder_numbers_keep_every_satellite(tmp_path):
    path = omm_file(
        tmp_path,
        {"NORAD_CAT_ID": 1},
        {"NORAD_CAT_ID": 800_000_001},
        {"OBJECT_NAME": "NEW", "NORAD_CAT_ID": None},
        {"OBJECT_NAME": "NEW", "NORAD_CAT_ID": None, "MEAN_ANOMALY": 0},
    )
    assert names(path) == ["TESTSAT 1 (1)", "TESTSAT 1 (800000001)", "NEW", "NEW (2)"]


def test_two_satellites_under_one_number_are_refused(tmp_path):
    twin, third = {"OBJECT_NAME": "OTHER", "MEAN_ANOMALY": 0}, {"NORAD_CAT_ID": 3}
    path = omm_file(tmp_path, {}, twin, third)
    for keys in ({}, {"names": ["OTHER"]}):
        with pytest.raises(InputError, match="its own number"):
            names(path, **keys)
    assert names(path, names=[3]) == ["TESTSAT 1"]


def test_choosing_satellites(tmp_path):
    listed = ["DOVE 1", "DOVE 2 [DTC]", "LEMUR", "DOVE 3"]
    path = omm_file(
        tmp_path, *({"OBJECT_NAME": n, "NORAD_CAT_ID": 7 + listed.index(n)} for n in listed)
    )
    assert names(path, names=["lemur", 7, "DOVE 1"]) == ["LEMUR", "DOVE 1"]
    assert names(path, match="dove*", limit=2) == listed[:2]
    assert names(path, match="*[DTC]") == ["DOVE 2 [DTC]"]
    with pytest.raises(SettingError, match=r"sat\.elements\.names: .*did you mean 'LEMUR'"):
        names(path, names=["LEMUT"])
    with pytest.raises(SettingError, match=r"sat\.elements\.match"):
        names(path, match="DOVE")


@pytest.mark.parametrize("days", [-31, 31])
def test_stale_elements_are_refused_unless_allowed_or_unused(tmp_path, days):
    path, start = omm_file(tmp_path, {}), NOON + timedelta(days=days)
    with pytest.raises(SettingError, match=r"max_age_days: .*31\.0 days"):
        names(path, start)
    assert names(path, start, max_age_days=32) == ["TESTSAT 1"]
    assert constellation(start, placed=False, sat={"elements": {"file": path}}).nodes


def test_every_published_form_loads_whole(outside):
    paths = sorted((outside / "data/orbits/formats").iterdir())
    assert {path.suffix for path in paths} >= {".tle", ".json", ".csv", ".xml", ".kvn"}
    for path in paths:
        text = path.read_text()
        count = {".tle": text.count("\n2 "), ".csv": len(text.splitlines()) - 1}.get(
            path.suffix, text.count("RA_OF_ASC_NODE") - text.count("/RA_OF_ASC_NODE")
        )
        assert len(set(names(path, None, max_age_days=100))) == count, path.name
