"""Read rows and their labels from a NumPy archive. Pickles are never loaded."""

import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from learning.inputs.errors import InputError
from learning.inputs.names import listed, quoted
from learning.inputs.tables import MAX_FILE_BYTES, check_size

Array = NDArray[Any]
PAIRS = {"x": "y", "x_train": "y_train", "x_test": "y_test"}
SAVE_IT = "save it as numpy.savez(path, x=rows, y=labels)"


class Arrays(NamedTuple):
    x: Array
    labels: NDArray[np.str_]
    test: NDArray[np.bool_] | None
    """The test rows, if the data have their own."""


def read_labelled(path: Path) -> Arrays:
    """`x` and `y`, or the pairs for training and testing, as Keras saves them."""
    arrays = _read(path, {*PAIRS, *PAIRS.values(), "classes"})
    names = ["x"] if "x" in arrays or "x_train" not in arrays else ["x_train", "x_test"]
    if lacking := [key for name in names for key in (name, PAIRS[name]) if key not in arrays]:
        raise InputError(f"{path}: has no array {listed(lacking)}; {SAVE_IT}")
    parts = [_rows(arrays[name], name, path) for name in names]
    labels = [_labels(arrays, name, path) for name in names]
    if len(parts) == 1:
        return Arrays(parts[0], labels[0], None)
    if len({(part.shape[1:], part.dtype == np.uint8) for part in parts}) > 1:
        raise InputError(f"{path}: x_train and x_test differ in shape or type; make them alike")
    test = np.repeat([False, True], [len(part) for part in parts])
    return Arrays(np.concatenate(parts), np.concatenate(labels), test)


def read_unlabelled(path: Path) -> Array:
    """`x`, or else `x_test`. An NPY file is one array, and that is taken."""
    arrays = _read(path, {"x", "x_test"})
    if not (name := min(arrays, default=None)):
        raise InputError(f"{path}: has no array 'x'; save it as numpy.savez(path, x=rows)")
    return _rows(arrays[name], name, path)


def _read(path: Path, wanted: Collection[str]) -> dict[str, Array]:
    try:
        with path.open("rb") as file:
            if not isinstance(archive := np.load(file, allow_pickle=False), NpzFile):
                return {"x": archive}
            if sum(member.file_size for member in ZipFile(file).infolist()) > MAX_FILE_BYTES:
                problem = f"unpacks to more than {MAX_FILE_BYTES:,} bytes"
                raise InputError(f"{path}: {problem}; keep fewer rows")
            return {name.lower(): archive[name] for name in archive if name.lower() in wanted}
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}; check the file") from error
    except (ValueError, EOFError, MemoryError, BadZipFile, zlib.error) as error:
        # NumPy's own message would advise loading pickles.
        raise InputError(
            f"{path}: is damaged, is no NPZ file, or holds Python objects, which are never loaded; "
            f"with arrays of numbers or of text, {SAVE_IT}"
        ) from error


def _rows(x: Array, name: str, path: Path) -> Array:
    if not isinstance(x, np.ndarray) or x.dtype.kind not in "buif" or not x.ndim or not x.size:
        raise InputError(f"{path}: {quoted(name)} must hold rows of real numbers; {SAVE_IT}")
    check_size(x.size, path)
    x = x[:, None] if x.ndim == 1 else x
    if x.dtype == np.uint8:
        return x
    x = x.astype(np.float32 if np.can_cast(x.dtype, np.float32) else np.float64, copy=False)
    if len(broken := np.flatnonzero(~np.isfinite(x).reshape(len(x), -1).all(axis=1))):
        raise InputError(
            f"{path}: {len(broken):,} row(s) hold NaN or infinity, first {name}[{broken[0]}]; "
            "remove or fill them"
        )
    return x


def _labels(arrays: dict[str, Array], rows: str, path: Path) -> NDArray[np.str_]:
    """Names, from text, whole numbers or one-hot rows. Numbers index `classes`, if it is there."""
    name = PAIRS[rows]
    y = np.atleast_1d(arrays[name])
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    elif y.ndim == 2 and np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all():
        y = y.argmax(axis=1)
    if y.shape != (count := len(arrays[rows]),):
        raise InputError(
            f"{path}: {quoted(name)} has the shape {y.shape}; give one label for each of the "
            f"{count:,} rows along the first axis of {quoted(rows)}"
        )
    if y.dtype.kind in "US":
        return _text(y)
    if y.dtype.kind not in "buif" or not (np.isfinite(y) & (y == np.floor(y))).all():
        raise InputError(f"{path}: {quoted(name)} must hold classes: whole numbers, or text")
    numbers = y.astype(np.int64)
    if "classes" not in arrays:
        return numbers.astype(str)
    classes = _text(np.ravel(arrays["classes"]))
    if numbers.min() < 0 or numbers.max() >= len(classes):
        raise InputError(
            f"{path}: {quoted(name)} runs from {numbers.min()} to {numbers.max()}, but 'classes' "
            f"has {len(classes)} names; count them from 0"
        )
    return classes[numbers]


def _text(values: Array) -> NDArray[np.str_]:
    text = np.strings.decode(values, "utf-8", "replace") if values.dtype.kind == "S" else values
    return np.strings.strip(text.astype(str))
