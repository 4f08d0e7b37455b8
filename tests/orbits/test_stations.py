"""Station tables as people keep them give the same places, or are refused with the cause."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from constellation_sim.orbits.angles import degrees
from learning.inputs.errors import InputError
from tests.orbits.builders import constellation, station

HEADER = "name,latitude_deg,longitude_deg,altitude_m\n"


def read(folder, text, **keys):
    (folder / "sites.csv").write_text(text, "utf-8")
    return constellation(site={"stations": {"file": folder / "sites.csv", **keys}})


def places(fleet):
    return [tuple(place.model_dump().values()) for place in fleet.places]


def test_stations_are_chosen_by_name(tmp_path):
    fleet = read(tmp_path, HEADER + "Kiruna,67.9,21.1,400\n7,-30,1e-5,0\n", names=[7, "kiruna"])
    assert places(fleet) == [("7", -30, 1e-5, 0, None), ("Kiruna", 67.9, 21.1, 400, None)]


@pytest.mark.parametrize(
    "text",
    [
        "name,latitude_deg,longitude_deg,altitude_m,min_elevation_deg\nA,-33.5,-70.25,762,5",
        "Station,Lat,Lon,Alt_km,Mask\nA,-33.5,-70.25,0.762,5",
        "Site Name;Latitude (°);Longitude (°);Height [m];Min. elevation (°)\nA;-33,5;-70,25;762;5",
        "site,lng,lat,elevation_ft,elevation_deg\nA,-70.25,-33.5,2500,5°",
        "gs_name,gs_lat,gs_long,elevation,minElevation\nA,33.5 S,W70.25,762,5",
        "name,lat_deg,lon_deg,altitude,el_mask\nA,33°30\u2032S,70 15 00 W,762,5",
        "name,Latitude (°S),Longitude (°E),height_m_amsl,horizon_mask\nA,33.5,-70.25,762,5",
        "name,lat_N,lon_W,alt_m,elevation_mask_deg\nA,-33.5,70.25,762,5",
        "name,lat,N/S,lon,E/W,alt_m,mask_deg\nA,33.5,S,70.25,W,762,5",
    ],
)
def test_the_usual_headings_and_units_give_one_station(tmp_path, text):
    fleet = read(tmp_path, text)
    assert places(fleet) == [("A", -33.5, -70.25, pytest.approx(762), 5)]
    assert fleet.notes == []


def test_columns_that_are_not_read_are_named_and_a_mask_may_be_left_out(tmp_path):
    fleet = read(tmp_path, "id,name,lat,lon,dish_m,mask\n1,A,1,2,13,0\n2,B,3,4,7,\n")
    assert places(fleet) == [("A", 1, 2, 0, 0), ("B", 3, 4, 0, None)]
    assert fleet.notes == ["sites.csv has columns that were not read: 'id', 'dish_m'"]


def test_a_scenario_takes_hemispheres_too():
    fleet = constellation(site={"stations": [station("A", "33.5 S", "20°15'E")]})
    assert places(fleet) == [("A", -33.5, 20.25, 0, None)]


@given(
    st.tuples(st.integers(0, 89), st.integers(0, 59), st.integers(0, 59)),
    st.sampled_from(
        ["{}°{}'{}\"", "{}° {:02}\u2032 {:04.1f}\u2033", "{}:{}:{}", "{} {} {}", "{}d{}m{}s"]
    ),
    st.sampled_from(["{}", "{}N", "N {}", "-{}", "{}S", "{} south", "S{}"]),
)
def test_minutes_and_seconds_are_sixtieths(parts, form, side):
    size = parts[0] + parts[1] / 60 + parts[2] / 3600
    expected = size if side in ("{}", "{}N", "N {}") else -size
    assert degrees(side.format(form.format(*parts)), "NS") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "A,0,0,0\nTokyo,139.7,35.7,0\n", r"sites\.csv:3: latitude_deg is '139\.7'"),
        (HEADER + "A,0,0,0\n,1,1,0\n", r"sites\.csv:3: name"),
        (HEADER + "A,1,2,0\nB,3,4,0\nTotal,4,6,0\n", r"sites\.csv:4: 'Total' .*remove the row"),
        (HEADER + "A,1,2,5\nGRAND TOTAL:,,,5\n", r"sites\.csv:3: .*remove the row"),
        (HEADER + "A,20 E,33 S,0\n", "takes N or S"),
        (HEADER + "A,-33 S,20,0\n", "side in doubt"),
        (HEADER + "A,33 75 S,20,0\n", "under 60"),
        (HEADER + "A,,20,0\n", "not an angle"),
        ("name,lat,lon,altitude\nA,1,2,0.45\n", "in metres or in km"),
        ("name,lat,lon,elevation\nA,1,2,10\n", "heights or elevation masks"),
        ("name,lat,lon,altitude_mi\nA,1,2,1\n", "'altitude_mi' looks like altitude_m"),
        ("name,lat,lon,mask_rad\nA,1,2,0.1\n", "'mask_rad' looks like min_elevation_deg"),
        ("name,lat,lon,alt_m,height_m\nA,1,2,3,4\n", "could each be altitude_m"),
        ("name,x,y\nA,1,2\n", "none of the columns .* is latitude_deg"),
    ],
)
def test_bad_station_files(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
