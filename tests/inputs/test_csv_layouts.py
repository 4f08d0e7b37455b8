"""CSV files with aligned columns, and files that were joined with their headers."""

import pandas as pd
import pytest

from learning.inputs.errors import InputError
from learning.inputs.header import Dialect
from learning.inputs.tables import numbers, read_table

TABLE = pd.DataFrame({"bus_v": [28.5, 7.25, 128.0], "n": [1, 20, 300], "mode": ["a", "b", "safe"]})


def read(folder, text, **keys):
    (folder / "t.csv").write_bytes(text.encode())
    return read_table(folder / "t.csv", Dialect(has_channels=True, **keys))


@pytest.mark.parametrize("ending", ["\n", "  \r\n"])
def test_aligned_columns_are_read(tmp_path, ending):
    text = TABLE.to_string(index=False).replace("\n", ending)
    assert read(tmp_path, text, separator=" ").to_dict("list") == TABLE.to_dict("list")


def test_quotes_keep_their_spaces_among_aligned_columns(tmp_path):
    table = read(tmp_path, 'v   "bus mode"\n1   "sun  safe"\n22  idle\n', separator=" ")
    assert table.to_dict("list") == {"v": [1, 22], "bus mode": ["sun  safe", "idle"]}


def test_two_spaces_between_single_ones_are_an_empty_cell(tmp_path):
    table = read(tmp_path, "a b c\n1 2 3\n4  6\n7 8 9\n", separator=" ")
    assert (table.b.isna().tolist(), table.c.tolist()) == ([False, True, False], [3, 6, 9])


@pytest.mark.parametrize("top", ["", "\ufeff", "# export\n"])
@pytest.mark.parametrize("units", ["", "V,1/s,-\n"])
def test_a_repeated_header_is_passed_over(tmp_path, top, units):
    names, rows = TABLE.to_csv(index=False).split("\n", 1)
    table = read(tmp_path, f"{top}{names}\n{units}{rows}" * 2)
    assert table.to_dict("list") == pd.concat([TABLE, TABLE]).to_dict("list")


def test_lines_keep_their_numbers_after_a_repeated_header(tmp_path):
    table = read(tmp_path, "a,b\n1,2\na,b\n3,x\n")
    with pytest.raises(InputError, match=r"t.csv:4: column 'b' holds 'x'"):
        numbers(table, "b", tmp_path / "t.csv")


def test_a_header_in_another_order_is_not_passed_over(tmp_path):
    with pytest.raises(InputError, match=r"t.csv:4: column 'a' holds 'b'"):
        numbers(read(tmp_path, "a,b\n1,2\n1,3\nb,a\n3,4\n"), "a", tmp_path / "t.csv")
