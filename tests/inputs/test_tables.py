"""Tables as people save them give the clean file's values, or a message that names the cause."""

import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from learning.inputs import tables
from learning.inputs.errors import InputError
from learning.inputs.header import Dialect
from learning.inputs.tables import categories, find_column, numbers, read_table, times


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def save(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def column_of_numbers(path, name):
    table = read_table(path)
    return numbers(table, find_column(table, name, path), path).tolist()


MESSY = {
    "clean": ("name,lat_deg,alt_m\nOslo,59.9,23\nLima,-12.05,154\n", [2, 3]),
    "semicolons": ("name;lat_deg;alt_m\nOslo;59,9;23\nLima;-12,05;154\n", [2, 3]),
    "semicolons and points": ("name;lat_deg;alt_m\nOslo;59.9;23\nLima;-12.05;154\n", [2, 3]),
    "tabs": ("name\tlat_deg\talt_m\nOslo\t59.9\t23\nLima\t-12.05\t154", [2, 3]),
    "bom and crlf": ("\ufeffname,lat_deg,alt_m\r\nOslo,59.9,23\r\nLima,-12.05,154\r\n", [2, 3]),
    "cr": ("name,lat_deg,alt_m\rOslo,59.9,23\rLima,-12.05,154\r", [2, 3]),
    "title": ("Sites, v2\n\nname,lat_deg,alt_m\nOslo,59.9,23\nLima,-12.05,154\n", [4, 5]),
    "padded title": ("Sites,,\n,,\nname,lat_deg,alt_m\nOslo,59.9,23\nLima,-12.05,154\n", [4, 5]),
    "separator hint": ("sep=;\nname;lat_deg;alt_m\nOslo;59,9;23\nLima;-12,05;154\n", [3, 4]),
    "empty rows": ("name,lat_deg,alt_m\n\nOslo,59.9,23\n,,\n  \nLima,-12.05,154\n\n", [3, 6]),
    "comments": ("# a, b, c\nname,lat_deg,alt_m\nOslo,59.9,23\n# old\nLima,-12.05,154\n", [3, 5]),
    "spaces": (" Name , Lat Deg,ALT_M\n Oslo , 59.9\u00a0,23\nLima, \u221212.05,154\n", [2, 3]),
    "empty columns": (",name,lat_deg,alt_m,,\n,Oslo,59.9,23,,\n,Lima,-12.05,154,,\n", [2, 3]),
    "two lines in a cell": ('name,lat_deg,note\nOslo,59.9,"a\nb"\nLima,-12.05,\n', [2, 4]),
    "header with a number": ("name,lat_deg,2027\nOslo,59.9,\nLima,-12.05,\n", [2, 3]),
}


@pytest.mark.parametrize(("text", "lines"), MESSY.values(), ids=MESSY)
def test_a_messy_file_gives_the_clean_values_and_true_lines(saved, text, lines):
    path = saved(text)
    table = read_table(path)
    assert table[find_column(table, "name", path)].tolist() == ["Oslo", "Lima"]
    assert column_of_numbers(path, "lat_deg") == [59.9, -12.05]
    assert table.index.tolist() == lines


REFUSED = {
    "text": ("a,b\n1,2\nthree,4\n", r":3: column 'a' holds 'three'"),
    "gap": ("a,b\n1,2\n\n,4\n", r":4: column 'a' has no value"),
    "infinity": ("a,b\n1,2\ninf,4\n", r":3: column 'a' holds 'inf'"),
    "not available": ("a,b\n1,2\nN/A,4\n", r":3: column 'a' holds 'N/A'"),
    "thousands": ('a,b\n"1,234",2\n', r":2: .*no thousands separator"),
    "thousands or decimals": ("a\tb\n1,234\t2\n", r":2: .*no thousands separator"),
    "point among commas": ("a;b\n1.234;2,5\n", r"point in 1.234 could mark decimals or"),
    "point among semicolons": ("a;b\n12.000;2\n", r"point in 12.000 could mark decimals or"),
    "comma among points": ("a;b\n1,234;2.5\n", r":2: .*no thousands separator"),
    "long row": ("a,b\n1,2\n3,4\n5,6,7\n", r":4: 3 cell\(s\), but line 1 names 2"),
    "repeated name": ("a,A \n1,2\n", r"two columns are called 'A'"),
    "misspelt": ("aa,b\n1,2\n", r"no column 'a'; did you mean 'aa'"),
    "no rows": ("a,b\n", r"no rows below the header"),
    "empty": ("\n\n", r"the file is empty"),
    "utf-16": ("a,b\n1,2\n".encode("utf-16"), r"not UTF-8"),
    "latin-1 far down": (b"a,b\n" + b"1,x\n" * 9000 + b"1,\xe9\n", r"not UTF-8"),
    "workbook": (b"PK\x03\x04....", r"a workbook"),
    "broken parquet": (b"PAR1....", r"not a readable table"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_a_doubtful_file_is_refused_with_its_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        column_of_numbers(saved(content), "a")


def test_decimal_commas_that_first_appear_far_down_are_read(saved):
    assert column_of_numbers(saved("a;b\n" + "1;2\n" * 200 + "0,25;2\n"), "a")[-2:] == [1, 0.25]


def test_one_column_with_decimal_commas_is_one_column(saved):
    assert column_of_numbers(saved("a\n0,5\n-1,25\n"), "a") == [0.5, -1.25]


def test_a_header_can_be_optional(saved):
    table = read_table(saved("0.5,1\n1.5,2\n"), Dialect(header_optional=True))
    assert table.to_numpy().tolist() == [[0.5, 1], [1.5, 2]]


def test_labels_merge_across_case_and_spaces_but_keep_their_sign(saved):
    path = saved("a,b\nInner Race,1\ninner_race ,-1\nNone,1\nNA,1\n")
    table = read_table(path)
    codes, names = categories(table, "a", path)
    assert (codes.tolist(), names) == ([0, 0, 1, 2], ["Inner Race", "None", "NA"])
    assert categories(table, "b", path)[1] == ["1", "-1"]


def test_times_are_brought_to_utc(saved):
    path = saved("t,x\n2027-01-01T02:00:00+02:00,1\n2027-01-01 00:00,1\n2027/01/01 00:00 UTC,1\n")
    assert (times(read_table(path), "t", path) == np.datetime64("2027-01-01")).all()


@pytest.mark.parametrize(
    "dates", ["1.2.2027 0:00,13.02.2027", "01/02/2027,13/02/2027", "2/1/2027,2/13/2027"]
)
def test_dates_with_the_year_last_are_read_where_only_one_order_fits(saved, dates):
    path = saved("t\n" + dates.replace(",", "\n"))
    assert times(read_table(path), "t", path).astype("M8[D]").astype(str).tolist() == [
        "2027-02-01",
        "2027-02-13",
    ]


def test_days_of_the_year_are_read(saved):
    rows = [
        "2027-031T12:00:00",
        "2028-060 01:00+02:00",
        "2027-03-01",
        "2028-366",
        "2027-031T13:00Z",
    ]
    path = saved("t,x\n" + "".join(f"{row},1\n" for row in rows))
    expected = ["2027-01-31T12", "2028-02-28T23", "2027-03-01", "2028-12-31", "2027-01-31T13"]
    assert np.array_equal(times(read_table(path), "t", path), np.array(expected, "M8[us]"))


@pytest.mark.parametrize("day", ["2027-366", "2027-000T01:00", "2028-367", ""])
@pytest.mark.parametrize("before", ["2027-001", "2027-01-01"])
def test_a_day_that_its_year_lacks_is_refused(saved, before, day):
    path = saved(f"t,x\n{before},1\n{day},1\n")
    with pytest.raises(InputError, match=":3: column 't'"):
        times(read_table(path), "t", path)


def test_a_date_that_could_be_day_or_month_first_is_refused(saved):
    path = saved("t,x\n01/02/2027 00:00,1\n")
    with pytest.raises(InputError, match=r":2: .*year first"):
        times(read_table(path), "t", path)


def test_parquet_reads_like_csv(tmp_path):
    path = tmp_path / "table.parquet"
    pd.DataFrame({" a": [1.5, 2.5], "b": pd.Categorical(["x ", "y"])}).to_parquet(path)
    assert read_table(path).to_dict("list") == {"a": [1.5, 2.5], "b": ["x", "y"]}


def test_sizes_past_the_limits_are_refused(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_VALUES", 3)
    pd.DataFrame({"a": range(4)}).to_parquet(tmp_path / "table.parquet")
    with pytest.raises(InputError, match="more than 3 values"):
        read_table(tmp_path / "table.parquet")
    with pytest.raises(InputError, match="more than 3 values"):
        read_table(saved("a,b\n1,2\n3,4\n"))
    monkeypatch.setattr(tables, "MAX_FILE_BYTES", 3)
    with pytest.raises(InputError, match="larger than"):
        read_table(saved("a\n1\n2\n"))


PIECES = [*',;\t|"#\n\n\r -.01\0', "a", "1e999", "nan", "true", "2027-01-01", "12:00", "\ufeff"]


def test_any_bytes_give_finite_numbers_or_an_input_error(saved):
    columns_read = []

    @settings(max_examples=250)
    @given(
        st.lists(st.sampled_from([*map(str.encode, PIECES), b"\xff"]), max_size=30), st.booleans()
    )
    @example([b"a,b\n1,2\n"], False)
    def read_or_refuse(pieces, header_optional):
        path = saved(b"".join(pieces))
        with contextlib.suppress(InputError):
            table = read_table(path, Dialect(header_optional=header_optional))
            assert table.index.is_monotonic_increasing
            for column in table:
                for read in (categories, times):
                    with contextlib.suppress(InputError):
                        read(table, column, path)
                with contextlib.suppress(InputError):
                    columns_read.append(numbers(table, column, path))

    read_or_refuse()
    assert [column.tolist() for column in columns_read[:2]] == [[1], [2]]
    assert len(columns_read) > 2
    assert np.isfinite(np.concatenate(columns_read)).all()


@given(
    st.lists(st.tuples(*[st.integers(-(10**6), 10**6)] * 2), min_size=1, max_size=20),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_any_well_formed_table_gives_its_own_numbers(saved, rows, separator, line_end):
    path = saved(line_end.join(f"{a}{separator}{b}" for a, b in [("a", "b"), *rows]))
    assert list(zip(*(column_of_numbers(path, name) for name in "ab"), strict=True)) == rows


@pytest.mark.parametrize("last", ["ok", '"'])
def test_a_stray_quote_never_swallows_rows(saved, last):
    with pytest.raises(InputError, match=r"csv:3: a quote opens a cell .* next 2 row"):
        read_table(saved(f'a,b,remark\n1,2,ok\n3,4,"\n5,6,ok\n7,8,{last}\n'))


def test_a_remark_of_several_lines_is_one_cell(saved):
    table = read_table(saved('a,b,remark\n1,2,"hot,\nthen cold"\n3,4,ok\n'))
    assert table.a.to_dict() == {2: 1, 4: 3}
