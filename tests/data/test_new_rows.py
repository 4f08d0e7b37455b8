"""New telemetry becomes the same rows as in training."""

import numpy as np
import pytest
from scipy.io import savemat

from learning.data.new_rows import read_rows
from learning.inputs.errors import InputError
from tests.data.builders import load


def test_columns_are_matched_by_name_and_rows_keep_their_line_and_time(tmp_path):
    path = tmp_path / "new.csv"
    path.write_text("Time;Temp C;remark;BUS_V\n10;1,5;ok;28\n\n20;2,5;;27\n")
    x, where = read_rows(path, ["bus_v", "temp_c"], {})
    assert x.tolist() == [[28, 1.5], [27, 2.5]]
    assert where.to_dict("list") == {"line": [2, 4], "time": [10, 20], "place": [0, 1]}


@pytest.mark.parametrize(
    ("text", "message"),
    [("a,c\n1,2\n", "no column 'b'"), ("c,d\n1,2\n", "'a', 'b'"), ("a,b\n1,\n", ":2: column 'b'")],
)
def test_a_missing_column_or_value_is_refused(tmp_path, text, message):
    (tmp_path / "new.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_rows(tmp_path / "new.csv", ["a", "b"], {})


@pytest.mark.parametrize("column", ["sat", "cubesat", "sv_id", "catalog_number"])
def test_satellites_that_take_turns_are_series_of_their_own(tmp_path, column):
    (tmp_path / "new.csv").write_text(f"{column},a\n7,1\n8,2\n7,3\n8,4\n")
    _, where = read_rows(tmp_path / "new.csv", ["a"], {})
    assert where["place"].tolist() == [0, 2, 1, 3]


@pytest.fixture
def trained(tmp_path):
    """Two classes, each in a MAT file whose variables carry its number. One is at 200 Hz."""
    for number in (1, 2, 3):
        drive, fan = np.random.default_rng(number).normal(size=(2, 1000))
        savemat(tmp_path / f"{number}.mat", {f"X{number}_DE": drive, f"X{number}_FE": fan})
    (tmp_path / "list.csv").write_text(
        "file,variable,label,sample_rate_hz\n"
        "1.mat,X1_FE + X1_DE,normal,100\n2.mat,X2_FE + X2_DE,ball,200\n"
    )
    return load("recordings", tmp_path / "list.csv", window=8, stride=1, sample_rate_hz=100)


def test_a_listed_file_gives_the_windows_of_training(tmp_path, trained):
    platform = trained.platforms["bus"]
    x, where = read_rows(tmp_path / "2.mat", platform.channels, trained.reading)
    assert where.iloc[1].to_dict() == {
        "first_sample": 2,
        "time_s": 0.01,
        "place": 1,
        "label": "ball",
    }
    windows = {row.tobytes() for row in platform.scaler.apply(x)}
    assert {row.tobytes() for row in platform.test.x[platform.test.y == 1]} <= windows


def test_a_new_file_is_read_by_the_pattern_of_the_variables(tmp_path, trained):
    channels = trained.platforms["bus"].channels
    drive, fan = np.random.default_rng(3).normal(size=(2, 1000))
    with pytest.raises(InputError, match="its sample rate is unknown"):
        read_rows(tmp_path / "3.mat", channels, trained.reading)
    x, _ = read_rows(tmp_path / "3.mat", channels, trained.reading, sample_rate_hz=100)
    assert (len(x), x[5].tolist()) == (993, [*fan[5:13], *drive[5:13]])
    x, _ = read_rows(tmp_path / "3.mat", channels, trained.reading, sample_rate_hz=400)
    assert len(x) == 243
    with pytest.raises(InputError, match="are expected"):
        read_rows(tmp_path / "1.mat", channels, trained.reading, variable="X1_DE")


def test_a_recordings_options_are_refused_for_a_table(tmp_path):
    (tmp_path / "new.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="are for recordings"):
        read_rows(tmp_path / "new.csv", ["a"], {}, variable="b")
