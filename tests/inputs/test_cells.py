"""Cells that look like one thing and are another: counts, quantities, dates and headers."""

import numpy as np
import pytest

from learning.inputs.errors import InputError
from learning.inputs.header import Dialect
from learning.inputs.tables import numbers, read_table, times


def column(tmp_path, cells, read, dialect=None):
    path = tmp_path / "table.csv"
    path.write_text("a;b\n" + "".join(f"{cell};1\n" for cell in cells), "utf-8")
    return read(read_table(path, dialect), "a", path)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["0701", "06E1"], ":3: .*hexadecimal"),
        (["701"] * 100 + ["6E1"], ":102: .*hexadecimal"),
        (["1F", "3FF"], ":2: .*hexadecimal"),
        (["15.4 °C"], "remove the unit '°C'"),
        (["28V", "27V"], "remove the unit 'V'"),
    ],
)
def test_counts_and_quantities_are_refused_with_their_cause(tmp_path, cells, message):
    with pytest.raises(InputError, match=message):
        column(tmp_path, cells, numbers)


@pytest.mark.parametrize("cells", [["1e3", "2e3"], ["1000", "2E3"], ["1E+03", "2000.0"]])
def test_powers_of_ten_stay_numbers(tmp_path, cells):
    assert column(tmp_path, cells, numbers).tolist() == [1000, 2000]


@pytest.mark.parametrize(
    ("decimal", "cells"),
    [(".", ["1.234", "1,234.5", "2,000"]), (",", ["1,234", "1.234,5", "2.000"])],
)
def test_a_stated_decimal_mark_settles_the_thousands(tmp_path, decimal, cells):
    assert column(tmp_path, cells, numbers, Dialect(decimal=decimal)).tolist() == [
        1.234,
        1234.5,
        2000,
    ]


def test_a_wrong_decimal_mark_is_refused(tmp_path):
    with pytest.raises(InputError, match="plain number"):
        column(tmp_path, ["1,234", "1,5"], numbers, Dialect(decimal="."))


def test_every_spelling_of_an_instant_gives_that_instant(tmp_path):
    spellings = [
        "1 Sep 2027 13:05:00.000",
        "01-SEP-2027 13:05",
        "Sept. 1, 2027 1:05 PM",
        "September 1, 2027, 13:05",
        "2027 Sep 01 13:05:00 UTC",
        "Wed, 01 Sep 2027 15:05:00 +0200",
        "2027-09-01T14:05+01:00",
        "2027-09-01 13:05",
    ]
    assert (column(tmp_path, spellings, times) == np.datetime64("2027-09-01T13:05")).all()


def test_twelve_at_night_begins_the_day(tmp_path):
    found = column(tmp_path, ["1/13/2027 12:30 AM", "1/13/2027 12:30 PM"], times)
    assert np.array_equal(found, np.array(["2027-01-13T00:30", "2027-01-13T12:30"], "M8[us]"))


def test_a_leap_second_lies_between_its_neighbours(tmp_path):
    cells = ["2016-12-31T23:59:59.5", "2016-12-31T23:59:60.5", "2017-01-01T00:00:00"]
    before, leap, after = column(tmp_path, cells, times)
    assert before < leap < after


@pytest.mark.parametrize("text", ["0,Oslo,59.9,10.7,0\n1,Lima,-12,-77,0\n", "A,1.5,2.5\nB,3,4\n"])
def test_a_table_without_a_header_is_refused_as_such(tmp_path, text):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(InputError, match=":1: the table has no header"):
        read_table(tmp_path / "table.csv")


def test_a_first_row_with_a_word_in_it_is_no_row_of_units(tmp_path):
    (tmp_path / "table.csv").write_text("a,fault\nERR,normal\n1,normal\n")
    assert len(read_table(tmp_path / "table.csv", Dialect(has_channels=True))) == 2
