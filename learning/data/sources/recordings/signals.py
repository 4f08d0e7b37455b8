"""Read a signal from a MAT or NPY file or from a table, resample it, and cut windows from it."""

import math
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from learning.data.columns import is_saved_index, why_no_input
from learning.data.dataset import Ints, Raw
from learning.data.fills import bridge_fills
from learning.data.layout import FileLayout
from learning.inputs.errors import InputError
from learning.inputs.names import listed, places_of, plain, quoted, spellings, suggestion
from learning.inputs.tables import UNNAMED, check_size, find_column, numbers, read_table

MAX_CHANNELS = 256
MAX_RESAMPLING_FACTOR = 1000
FILTER_HALF_WIDTH = 10
"""Samples, at the lower of the two rates, that SciPy's resampling filter reaches to each side."""
RATE_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Signal:
    samples: NDArray[np.float64]
    """Samples by channels."""
    names: tuple[str, ...] = ()
    """The channels' names, where they were all that a table's header offered."""
    notes: tuple[str, ...] = ()

    def ordered_as(self, names: Sequence[str], path: Path) -> NDArray[np.float64]:
        """The samples with these channels: by name, or by position if one side has no names."""
        own = places_of(self.names)
        if all(plain(name) in own for name in names):
            return self.samples[:, [own[plain(name)] for name in names]]
        by_position = not own or tuple(names) == numbered_signals(len(names))
        if not by_position or self.samples.shape[1] != len(names):
            found = self.names or numbered_signals(self.samples.shape[1])
            raise InputError(
                f"{path}: has the channels {listed(found)}, but {listed(names)} are expected; "
                "name the right ones as the `variable`"
            )
        return self.samples


def numbered_signals(count: int) -> tuple[str, ...]:
    """The names of channels that have none."""
    return tuple(f"signal_{number}" for number in range(1, count + 1))


def read_signal(
    path: Path,
    variables: Sequence[str] = (),
    layout: FileLayout | None = None,
    *,
    keep_gaps: bool = False,
) -> Signal:
    """The named MAT variables or table columns as channels, or else all that the file holds.

    Long runs of fill values are cut out, or with `keep_gaps` are NaN.
    """
    layout = layout or FileLayout()
    if path.suffix.lower() in (".mat", ".npy"):
        signal = _read_arrays(path, variables)
    else:
        signal = _read_columns(path, variables, layout)
    samples, notes = bridge_fills(signal.samples, layout.fill_values, path, keep_gaps)
    return replace(signal, samples=samples, notes=notes)


def _read_arrays(path: Path, variables: Sequence[str]) -> Signal:
    arrays = _read_mat(path, variables) if path.suffix.lower() == ".mat" else [_read_npy(path)]
    channels = [_as_channels(array, path) for array in arrays]
    if len({len(samples) for samples in channels}) > 1:
        raise InputError(f"{path}: {listed(variables)} differ in length; name ones that agree")
    samples = np.hstack(channels)
    if not np.isfinite(samples).all():
        first = np.isfinite(samples).all(axis=1).argmin() + 1
        raise InputError(f"{path}: sample {first:,} is missing or infinite; cut it out of the file")
    return Signal(samples)


def mat_signals(path: Path, roots: Sequence[str] | None = None) -> dict[str, NDArray[np.generic]]:
    """The numeric arrays with more than one value, of all variables or of those in `roots`.

    A struct's field is called `rig.accel`, and the second of several `rig.accel(2)`.
    """
    from pymatreader import read_mat

    # It warns of MATLAB objects that it cannot read, which are no signals.
    with _reading(path, "a MAT file"), warnings.catch_warnings(action="ignore"):
        return dict(_arrays_within(read_mat(path, variable_names=roots), ""))


def _arrays_within(value: object, name: str) -> Iterator[tuple[str, NDArray[np.generic]]]:
    if isinstance(value, dict):
        for field, inner in value.items():
            yield from _arrays_within(inner, f"{name}.{field}" if name else field)
    elif isinstance(value, list):
        for number, inner in enumerate(value, 1):
            yield from _arrays_within(inner, f"{name}({number})")
    elif isinstance(value, np.ndarray) and value.dtype.kind in "iufc" and value.size > 1:
        yield name, value


def resampling_ratio(rate_hz: float | None, wanted_hz: float | None, path: Path) -> Fraction:
    """New samples for each old one."""
    if rate_hz is None or wanted_hz is None:
        return Fraction(1)
    exact = Fraction(wanted_hz) / Fraction(rate_hz)
    ratio = exact.limit_denominator(MAX_RESAMPLING_FACTOR)
    if ratio > MAX_RESAMPLING_FACTOR or abs(ratio / exact - 1) > RATE_TOLERANCE:
        raise InputError(
            f"{path}: cannot resample from {rate_hz:g} Hz to {wanted_hz:g} Hz; check both rates, "
            "and choose ones in a simple ratio"
        )
    return ratio


def resample(samples: Raw, ratio: Fraction, path: Path) -> Raw:
    """The signal at the new rate, low-pass filtered so that nothing aliases."""
    if ratio == 1:
        return samples
    from scipy.signal import resample_poly

    check_size(math.ceil(samples.size * ratio), path)
    return np.asarray(resample_poly(samples, ratio.numerator, ratio.denominator, padtype="edge"))


def filter_reach(ratio: Fraction) -> int:
    """How many resampled values to each side of a cut are mixed with samples from beyond it."""
    return 0 if ratio == 1 else math.ceil(FILTER_HALF_WIDTH * max(float(ratio), 1)) + 1


def window_channels(signals: Sequence[str], window: int) -> list[str]:
    """The names of a row's values: all of the first signal's window, then the next signal's."""
    return [f"{signal}[{sample}]" for signal in signals for sample in range(window)]


def window_signals(channels: Sequence[str], window: int) -> list[str]:
    """The signals from which `window_channels` made these names."""
    return [name.removesuffix("[0]") for name in channels[::window]]


def windows(samples: Raw, starts: Ints, window: int) -> Raw:
    """One row for each start, laid out as `window_channels` names it."""
    view = np.lib.stride_tricks.sliding_window_view(samples, window, axis=0)
    return view[starts].reshape(len(starts), samples.shape[1] * window)


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    """The readers of MAT and NPY files raise all sorts of errors, or warn, on a damaged file."""
    try:
        with warnings.catch_warnings(action="error"):
            yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}; check the file") from error
    except Exception as error:
        raise InputError(f"{path}: not {kind} ({error}); save it as one") from error


def _read_mat(path: Path, variables: Sequence[str]) -> list[NDArray[np.generic]]:
    with _reading(path, "a MAT file"):
        file_bytes = path.stat().st_size
    check_size(file_bytes / np.dtype(np.float64).itemsize, path)
    arrays = mat_signals(path, [re.split(r"[.(]", name)[0] for name in variables] or None)
    if not set(variables) <= set(arrays):
        arrays = mat_signals(path)
    spelling = spellings(arrays) | {name: name for name in arrays}
    chosen = []
    for name in variables or [_only_signal(arrays, path)]:
        if (found := spelling.get(name) or spelling.get(plain(name))) is None:
            raise InputError(f"{path}: no signal {quoted(name)}; {suggestion(name, arrays)}")
        chosen.append(arrays[found])
    check_size(sum(array.size for array in chosen), path)
    return chosen


def _only_signal(arrays: Mapping[str, NDArray[np.generic]], path: Path) -> str:
    """The one array that is no logical mask. Those within structs count if there is no other."""
    names = [name for name, array in arrays.items() if not _is_mask(array)]
    names = [name for name in names if name.isidentifier()] or names
    if len(names) != 1:
        raise InputError(
            f"{path}: holds {len(names)} signals ({listed(names)}); name one as the `variable`"
        )
    return names[0]


def _is_mask(array: NDArray[np.generic]) -> bool:
    return array.dtype == np.uint8 and int(array.max().item()) <= 1


def _read_npy(path: Path) -> NDArray[np.generic]:
    with _reading(path, "a NumPy file of numbers"):
        array = np.lib.format.open_memmap(path, mode="r")
    check_size(array.size, path)
    return array


def _as_channels(array: NDArray[np.generic], path: Path) -> NDArray[np.float64]:
    """The array as samples by channels. Its longer side is time."""
    if array.dtype.kind not in "iuf" or array.ndim not in (1, 2) or array.size == 0:
        raise InputError(
            f"{path}: holds {array.dtype} values of shape {array.shape}; a signal is a vector of "
            "real numbers, or a matrix of samples and channels"
        )
    samples = np.array(array, np.float64).reshape(len(array), -1)
    if min(samples.shape) > MAX_CHANNELS:
        raise InputError(f"{path}: more than {MAX_CHANNELS} channels; save one recording a file")
    return samples.T if samples.shape[0] < samples.shape[1] else samples


def _read_columns(path: Path, variables: Sequence[str], layout: FileLayout) -> Signal:
    table = read_table(path, replace(layout.dialect, header_optional=True))
    columns = [find_column(table, name, path) for name in variables]
    if not columns:
        columns = [
            column
            for column in table.columns
            if not is_saved_index(table, column) and not why_no_input(table[column])
        ]
    if not 0 < len(columns) <= MAX_CHANNELS:
        raise InputError(
            f"{path}: {len(columns)} columns look like signals; write one column for each "
            f"channel, at most {MAX_CHANNELS}, or name them as the `variable`"
        )
    samples = np.column_stack([numbers(table, column, path) for column in columns])
    is_named = not variables and not columns[0].startswith(UNNAMED)
    return Signal(samples, tuple(columns) if is_named else ())
