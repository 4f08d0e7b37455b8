"""MAT files of every version, and fill values in signals."""

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from learning.data.layout import FileLayout
from learning.data.sources.recordings.signals import read_signal
from learning.inputs.errors import InputError

WAVE = np.sin(np.arange(50.0))


@pytest.mark.parametrize(
    ("content", "variables"),
    [
        ({"rig": {"accel": WAVE, "rate": 8000, "unit": "g"}}, []),
        ({"rig": {"de": {"accel": WAVE}, "fe": -WAVE}}, ["Rig.DE.accel"]),
        ({"rig": np.array([(-WAVE,), (WAVE,)], [("data", object)])}, ["rig.data(2)"]),
        ({"accel": WAVE, "valid": WAVE > 0, "setup": {"gains": [1, 2]}}, []),
    ],
)
def test_a_signal_is_found_within_structs(tmp_path, content, variables):
    savemat(tmp_path / "a.mat", content)
    assert np.array_equal(read_signal(tmp_path / "a.mat", variables).samples[:, 0], WAVE)


def test_the_signals_of_a_struct_are_offered_by_name(tmp_path):
    savemat(tmp_path / "a.mat", {"rig": {"de": WAVE, "fe": WAVE}})
    with pytest.raises(InputError, match=r"2 signals \('rig.de', 'rig.fe'\)"):
        read_signal(tmp_path / "a.mat")


def test_version_7_3_is_read(tmp_path):
    path = tmp_path / "a.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        file["rig/accel"] = [WAVE, -WAVE]
        file["rig"].attrs["MATLAB_class"] = np.bytes_("struct")
        file["rig/accel"].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    assert np.array_equal(read_signal(path, ["rig.accel"]).samples.T, [WAVE, -WAVE])


def test_short_runs_of_fill_values_are_bridged_and_long_ones_cut(tmp_path):
    np.save(tmp_path / "a.npy", [0, -9, -9, 3, 4, -9, -9, -9, -9, 9])
    layout = FileLayout(fill_values=[-9])
    signal = read_signal(tmp_path / "a.npy", layout=layout)
    assert signal.samples[:, 0].tolist() == [0, 1, 2, 3, 4, 9]
    assert "2 sample(s) were interpolated and 4 cut out" in signal.notes[0]
    kept = read_signal(tmp_path / "a.npy", layout=layout, keep_gaps=True).samples[:, 0]
    assert np.flatnonzero(np.isnan(kept)).tolist() == [5, 6, 7, 8]
